#include "formats/segment/segment_reader.h"

#include <cerrno>

#include "formats/error.h"
#include "formats/segment/dictionary_section.h"
#include "formats/segment/header_section.h"
#include "formats/segment/lines_section.h"
#include "formats/segment/section_use.h"
#include "formats/segment/segment_name.h"

namespace corescope {
namespace {

/// The header and its copy lie within this many bytes. It bounds the search through a foreign file.
constexpr uint64_t kHeaderSearchBytes = uint64_t{1} << 20;

bool every_track(CpuId /*cpu*/, EventId /*event*/) { return true; }

Damage lost_samples(MonoInterval span, std::string cause = {}) {
  return {std::move(cause), "samples", span, true};
}
Damage lost_names(MonoInterval span) { return {{}, "the stacks and threads first seen", span, false}; }
Damage lost_gaps(MonoInterval span) { return {{}, "the record of losses", span, false}; }
Damage lost_degradations(MonoInterval span) { return {{}, "the record of degraded samples", span, false}; }

}  // namespace

SegmentReader::SegmentReader(std::string path, const DamageSink& report) : path_(std::move(path)) {
  const File file = reopen();
  size_ = file.size();
  if (const auto version = read_preamble(file); version > kFormatVersion) {
    throw MalformedData("it has format version {}, which needs a later corescope", *version);
  }
  read_header(file);
  if (read_footer(file)) return;
  scanned_ = scan(file, stretches_, report);
  if (!scanned_.empty()) span_.end = scanned_.back().span.end;
}

File SegmentReader::reopen() const {
  File file = File::open_regular(path_);
  if (!file) throw Error("{}", errno == EINVAL ? "it is not a regular file" : errno_text(errno));
  return file;
}

void SegmentReader::read_header(const File& file) {
  const uint64_t end = std::min(size_, kHeaderSearchBytes);
  for (std::optional<uint64_t> offset = kPreambleBytes; offset;
       offset = find_next_block(file, *offset, end)) {
    const auto block = read_directory(file, *offset);
    if (!block) continue;
    const bool intact = use_sections(
        *block, SectionType::header, {}, [](const Damage&) {},
        [&](const SectionEntry& entry) {
          header_ = decode_header(read_compressed(file, entry));
          span_ = {block->span.start, block->span.start};
        });
    if (intact && holds(*block, SectionType::header)) return;
  }
  throw MalformedData("{}", kSegmentMagic.starts_with(file.read_at(0, kSegmentMagic.size()))
                                ? "it ends or is damaged before its header"
                                : "it is not a corescope segment");
}

bool SegmentReader::read_footer(const File& file) {
  const auto offset = read_trailer(file, size_);
  auto footer = offset ? read_directory(file, *offset) : std::nullopt;
  if (!footer || !holds(*footer, SectionType::index) || footer->end_offset + kTrailerBytes != size_)
    return false;
  Stretches found;
  const auto read_gaps = [&](const SectionEntry& entry) {
    found.gaps = decode_gaps(read_compressed(file, entry));
  };
  const auto read_degraded = [&](const SectionEntry& entry) {
    found.degraded = decode_degradations(read_compressed(file, entry));
  };
  const auto ignore = [](const Damage&) {};
  if (!use_sections(*footer, SectionType::gaps, {}, ignore, read_gaps) ||
      !use_sections(*footer, SectionType::degraded, {}, ignore, read_degraded))
    return false;
  stretches_ = std::move(found);
  span_ = footer->span;
  footer_ = std::move(footer);
  return true;
}

std::vector<BlockPlace> SegmentReader::scan(const File& file, Stretches& found,
                                            const DamageSink& report) const {
  std::vector<BlockPlace> blocks;
  MonoTime reached = span_.start;
  std::optional<uint64_t> unreadable;
  uint64_t offset = kPreambleBytes;
  const auto report_hole = [&](MonoTime end) {
    if (unreadable && end > reached) {
      report(lost_samples({reached, end}, fmt::format("no block at byte {}", *unreadable)));
    }
    unreadable.reset();
  };
  while (offset < size_) {
    const auto block = read_directory(file, offset);
    if (block && holds(*block, SectionType::index)) {
      report_hole(block->span.end);
      if (block->end_offset + kTrailerBytes < size_)
        report({"more follows its end, as when files are joined", "whatever follows", {}, false});
      return blocks;
    }
    if (block && block->end_offset > size_) {
      report_hole(block->span.start);
      report(lost_samples(block->span, "the file ends inside a block"));
      return blocks;
    }
    if (!block || block->span.start < reached) {
      unreadable = unreadable.value_or(offset);
      offset = find_next_block(file, offset, size_).value_or(size_);
      continue;
    }
    report_hole(block->span.start);
    use_sections(*block, SectionType::gaps, lost_gaps(block->span), report, [&](const SectionEntry& entry) {
      for (const Gap& gap : decode_gaps(read_compressed(file, entry))) add_gap(found.gaps, gap);
    });
    use_sections(*block, SectionType::degraded, lost_degradations(block->span), report,
                 [&](const SectionEntry& entry) {
                   for (const Degradation& one : decode_degradations(read_compressed(file, entry)))
                     add_degradation(found.degraded, one);
                 });
    blocks.push_back({offset, block->span});
    reached = block->span.end;
    offset = block->end_offset;
  }
  if (unreadable) {
    report({fmt::format("the last {} bytes are no block", size_ - *unreadable),
            "whatever was recorded",
            {reached, reached},
            false});
  }
  return blocks;
}

std::vector<BlockPlace> SegmentReader::read_index(const File& file, const DamageSink& report) const {
  if (!footer_) return scanned_;
  if (auto index = from_footer(file, SectionType::index, decode_index)) return std::move(*index);
  Stretches known;
  return scan(file, known, report);
}

std::vector<MonoInterval> SegmentReader::block_spans(const DamageSink& report) const {
  std::vector<MonoInterval> spans;
  std::ranges::transform(read_index(reopen(), report), std::back_inserter(spans), &BlockPlace::span);
  return spans;
}

void SegmentReader::visit_blocks(const File& file, MonoInterval span, const DamageSink& report,
                                 const BlockVisitor& visit) const {
  for (const BlockPlace& place : read_index(file, report)) {
    if (!place.span.overlaps(span)) continue;
    const auto block = read_directory(file, place.offset);
    if (!block) {
      report(lost_samples(place.span, fmt::format("no block at byte {}", place.offset)));
    } else if (!visit(*block)) {
      return;
    }
  }
}

void SegmentReader::read_samples(MonoInterval span, const TrackFilter& wanted, const TrackVisitor& visit,
                                 const DamageSink& report, const std::stop_token& stop,
                                 const std::function<void(MonoInterval)>& after_block) const {
  const File file = reopen();
  visit_blocks(file, span, report, [&](const BlockDirectory& block) {
    use_sections(block, SectionType::samples, lost_samples(block.span), report,
                 [&](const SectionEntry& entry) {
                   std::vector<Gap> unknown =
                       decode_samples(read_compressed(file, entry), block.span, header_, wanted, visit);
                   if (!unknown.empty())
                     report({"some samples are of a kind that needs a later release",
                             "those samples",
                             {},
                             false,
                             std::move(unknown)});
                 });
    if (after_block) after_block(block.span);
    return !stop.stop_requested();
  });
}

Dictionary SegmentReader::read_dictionary(MonoTime until, const DamageSink& report) const {
  const File file = reopen();
  Dictionary dictionary;
  DictionaryDecoder decoder;
  MonoTime intact_until = span_.start;
  visit_blocks(file, {span_.start, until}, report, [&](const BlockDirectory& block) {
    return use_sections(block, SectionType::dictionary, lost_names({intact_until, span_.end}), report,
                        [&](const SectionEntry& entry) {
                          decoder.decode_additions(read_section(file, entry), dictionary);
                          intact_until = block.span.end;
                        });
  });
  return dictionary;
}

SourceLines SegmentReader::read_lines(const DamageSink& report) const {
  const Damage lost{{}, "its source lines, until it is symbolized again", {}, false};
  SourceLines lines;
  const auto read_from = [&](const File& file, const BlockDirectory& block) {
    use_sections(block, SectionType::lines, lost, report,
                 [&](const SectionEntry& entry) { lines = decode_lines(read_compressed(file, entry)); });
  };
  if (const File beside =
          File::open_regular(lines_path_.empty() ? path_ + std::string(kLinesExtension) : lines_path_)) {
    const BlockDirectory block = read_directory(beside, kPreambleBytes).value_or(BlockDirectory{});
    bool is_ours = false;
    use_sections(
        block, SectionType::lines_of, lost, [](const Damage&) {},
        [&](const SectionEntry& entry) {
          is_ours = decode_header(read_compressed(beside, entry)) == header_;
        });
    if (is_ours) {
      read_from(beside, block);
      return lines;
    }
    report({"the .lines file beside it is damaged, or another segment's", lost.lost, {}, false});
  } else if (errno != ENOENT && errno != ENAMETOOLONG) {
    report({"the .lines file beside it cannot be read: " + errno_text(errno), "its source lines", {}, false});
  }
  if (footer_) read_from(reopen(), *footer_);
  return lines;
}

Totals SegmentReader::read_totals(const DamageSink& report) const {
  if (auto totals = from_footer(reopen(), SectionType::totals, decode_totals)) {
    totals->by_event.resize(header_.events.size());
    return std::move(*totals);
  }
  return count_totals(report);
}

Totals SegmentReader::count_totals(const DamageSink& report) const {
  const Dictionary dictionary = read_dictionary(span_.end, report);
  const std::vector<uint8_t> roots = root_of_each_node(dictionary);
  Totals totals;
  totals.by_event.resize(header_.events.size());
  const auto count = [&](const Track& track) {
    for (const Sample& sample : track.samples) {
      std::optional<StackEnd> end;
      if (index_of(sample.stack) < dictionary.leaf.size())
        end = StackEnd{roots[index_of(dictionary.leaf[index_of(sample.stack)])]};
      totals.add(track.event, sample.kind, end,
                 header_.events[index_of(track.event)].samples_in(sample.weight));
    }
  };
  read_samples(span_, every_track, count, report);
  return totals;
}

Summary SegmentReader::read_summary(Nanos step, const DamageSink& report) const {
  const auto level = static_cast<size_t>(std::ranges::find(kSummarySteps, step) - kSummarySteps.begin());
  if (auto summary = from_footer(reopen(), SectionType::summary, decode_summary, level);
      summary && summary->step == step)
    return std::move(*summary);
  SummaryBuilder builder(header_.clock);
  read_samples(span_, every_track, [&](const Track& track) { builder.add(track); }, report);
  return builder.summary(step);
}

std::vector<uint64_t> SegmentReader::verify(const DamageSink& report) const {
  const File file = reopen();
  std::vector<uint64_t> bytes(index_of(SectionType::workloads) + 1);
  const auto check = [&](const BlockDirectory& block, SectionType type, const Damage& damage) {
    use_sections(block, type, damage, report, [&](const SectionEntry& entry) {
      bytes[index_of(type)] += entry.size;
      read_section(file, entry);
    });
  };
  visit_blocks(file, span_, report, [&](const BlockDirectory& block) {
    check(block, SectionType::dictionary, lost_names({block.span.start, span_.end}));
    check(block, SectionType::samples, lost_samples(block.span));
    check(block, SectionType::header, {{}, "only a spare copy of the header", {}, false});
    check(block, SectionType::gaps, {{}, "only a list of gaps that the footer repeats", {}, false});
    check(block, SectionType::degraded,
          footer_ ? Damage{{}, "only a list of degraded samples that the footer repeats", {}, false}
                  : lost_degradations(block.span));
    check(block, SectionType::counters, {{}, "counters", block.span, false});
    check(block, SectionType::marks, {{}, "marks and log lines", block.span, false});
    check(block, SectionType::intervals, {{}, "traced intervals", block.span, false});
    check(block, SectionType::waits, {{}, "waits", block.span, false});
    check(block, SectionType::workloads,
          {{},
           footer_ ? "only names of pods that the footer repeats" : "names of pods and containers",
           {},
           false});
    return true;
  });
  if (!footer_) return bytes;
  for (const SectionType type : {SectionType::index, SectionType::totals, SectionType::summary,
                                 SectionType::waits, SectionType::wait_index, SectionType::workloads}) {
    check(*footer_, type, {{}, "only the footer, which the blocks replace", {}, false});
  }
  return bytes;
}

std::vector<uint8_t> root_of_each_node(const Dictionary& dictionary) {
  std::vector<uint8_t> roots(dictionary.parent.size());
  for (size_t node = 0; node < roots.size(); ++node) {
    roots[node] = node < kRootNodes ? static_cast<uint8_t>(node) : roots[index_of(dictionary.parent[node])];
  }
  return roots;
}

}  // namespace corescope
