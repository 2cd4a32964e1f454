#include "formats/segment/event_sections.h"
#include "formats/segment/section_use.h"
#include "formats/segment/segment_reader.h"
#include "formats/segment/waits_section.h"
#include "formats/segment/workloads_section.h"
// The parts of `SegmentReader` that read what is not samples.

namespace corescope {
namespace {

/// With no index, any block may have some.
std::vector<bool> blocks_with_waits(const std::optional<std::vector<WaitPlace>>& index, size_t blocks,
                                    MonoInterval span) {
  std::vector<bool> has_some(blocks, !index);
  if (!index) return has_some;
  for (const WaitPlace& place : *index) {
    if (place.block < blocks && place.reach.overlaps(span)) has_some[place.block] = true;
  }
  return has_some;
}

}  // namespace

void SegmentReader::read_counters(MonoInterval span, MetricSet wanted, const ReadingVisitor& visit,
                                  const DamageSink& report, const std::stop_token& stop) const {
  const File file = reopen();
  CountersDecoder decoder(wanted, span);
  MonoTime reached = span_.start;
  visit_blocks(file, {span_.start, span.end + kLatestArrival}, report, [&](const BlockDirectory& block) {
    if (std::exchange(reached, block.span.end) != block.span.start) decoder.forget_levels();
    const bool intact = use_sections(block, SectionType::counters, {{}, "counters", block.span, false},
                                     report, [&](const SectionEntry& entry) {
                                       decoder.decode(read_section(file, entry), block.span.start, visit);
                                     });
    if (!intact) decoder.forget_levels();
    return !stop.stop_requested();
  });
}

std::vector<Mark> SegmentReader::read_marks(const DamageSink& report) const {
  const File file = reopen();
  if (footer_ && !holds(*footer_, SectionType::marks)) return {};
  if (auto all = from_footer(file, SectionType::marks, decode_marks)) return std::move(*all);
  std::vector<Mark> marks;
  visit_blocks(file, span_, report, [&](const BlockDirectory& block) {
    use_sections(block, SectionType::marks, {{}, "marks and log lines", block.span, false}, report,
                 [&](const SectionEntry& entry) {
                   std::ranges::move(decode_marks(read_compressed(file, entry)), std::back_inserter(marks));
                 });
    return true;
  });
  return marks;
}

StoredWorkloads SegmentReader::read_workloads(const DamageSink& report) const {
  if (footer_ && !holds(*footer_, SectionType::workloads)) return {};
  const File file = reopen();
  StoredWorkloads workloads;
  const auto take = [&workloads](std::string_view bytes) {
    decode_workloads(bytes, workloads);
    return true;
  };
  if (from_footer(file, SectionType::workloads, take)) return workloads;
  // A block that is lost altogether is reported by whoever reads its time.
  visit_blocks(
      file, span_, [](const Damage&) {},
      [&](const BlockDirectory& block) {
        use_sections(block, SectionType::workloads, {{}, "names of pods and containers", {}, false}, report,
                     [&](const SectionEntry& entry) { take(read_compressed(file, entry)); });
        return true;
      });
  return workloads;
}

void SegmentReader::read_intervals(MonoInterval span, const std::function<void(TraceInterval&)>& visit,
                                   const DamageSink& report, const std::stop_token& stop) const {
  // The recorder cuts open intervals at each flush, so none is stored much later than its time.
  constexpr Nanos kLatestPiece = 5s;
  const File file = reopen();
  visit_blocks(file, {span.start, span.end + kLatestPiece}, report, [&](const BlockDirectory& block) {
    use_sections(block, SectionType::intervals, {{}, "traced intervals", block.span, false}, report,
                 [&](const SectionEntry& entry) {
                   for (TraceInterval& interval : decode_intervals(read_compressed(file, entry))) {
                     if (interval.span.start < span.end && interval.span.end >= span.start) visit(interval);
                   }
                 });
    return !stop.stop_requested();
  });
}

StoredWaits SegmentReader::read_waits(MonoInterval span, const DamageSink& report,
                                      const std::stop_token& stop) const {
  const File file = reopen();
  const auto decode_open = [this](std::string_view bytes) { return decode_waits(bytes, span_.start).list; };
  const auto in_footer = [&](SectionType type, const auto& decode) {
    using List = decltype(decode(std::string_view()));
    return footer_ && !holds(*footer_, type) ? std::optional(List()) : from_footer(file, type, decode);
  };
  auto still_open = in_footer(SectionType::waits, decode_open);
  const auto index = still_open ? in_footer(SectionType::wait_index, decode_wait_index) : std::nullopt;

  std::vector<BlockPlace> blocks = read_index(file, report);
  const std::vector<bool> is_wanted = blocks_with_waits(index, blocks.size(), span);
  StoredWaits stored{.named_by = span_.start};
  OpenWaits open;
  const auto take = [&](const ThreadWait& wait, MonoTime named_by) {
    if (!wait.covered().overlaps(span)) return;
    stored.list.push_back(wait);
    stored.named_by = std::max(stored.named_by, named_by);
  };
  for (size_t number = 0; number < blocks.size() && !stop.stop_requested(); ++number) {
    if (!is_wanted[number]) continue;
    const MonoInterval time = blocks[number].span;
    const auto block = read_directory(file, blocks[number].offset);
    const auto read = [&](const SectionEntry& entry) {
      const WaitRecords records = decode_waits(read_compressed(file, entry), time.start);
      if (records.losses != WaitLosses() && time.overlaps(span))
        stored.losses.emplace_back(time, records.losses);
      for (const ThreadWait& wait : records.list) {
        open.note(wait);
        if (!wait.is_open) take(wait, time.end);
      }
    };
    if (!block) report({fmt::format("no block at byte {}", blocks[number].offset), "samples", time, true});
    if (!block || !use_sections(*block, SectionType::waits, {{}, "waits", time, false}, report, read))
      stored.losses.emplace_back(time, WaitLosses{.is_damaged = true});
  }
  if (!index) still_open = open.until(span_.end);
  for (const ThreadWait& wait : *still_open) take(wait, span_.end);
  return stored;
}

}  // namespace corescope
