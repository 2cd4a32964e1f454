#include "formats/segment/segment_encoder.h"

#include "formats/segment/event_sections.h"
#include "formats/segment/header_section.h"
#include "formats/segment/lines_section.h"
#include "formats/segment/samples_section.h"
#include "formats/segment/workloads_section.h"

namespace corescope {

SegmentEncoder::SegmentEncoder(SegmentHeader header)
    : header_(std::move(header)), compressor_(/*level=*/5, /*window_log=*/20), summary_(header_.clock) {
  totals_.by_event.resize(header_.events.size());
}

MonoInterval SegmentEncoder::span() const {
  return index_.empty() ? MonoInterval{} : MonoInterval{index_.front().span.start, index_.back().span.end};
}

Section SegmentEncoder::compressed(SectionType type, std::string_view bytes) {
  return {type, compressor_.frame(bytes)};
}

void SegmentEncoder::add_workloads(const StoredWorkloads& workloads) {
  for (const auto& [cgroup, names] : workloads) unwritten_workloads_[cgroup] = workloads_[cgroup] = names;
}

std::string SegmentEncoder::encode(Block block, const DictionaryBuilder& names) {
  std::string bytes;
  std::vector<Section> sections;
  if (index_.empty()) {
    // Nothing can be read without the header, so it stands in two blocks.
    sections.push_back(compressed(SectionType::header, encode_header(header_)));
    bytes = encode_preamble() + encode_block({block.span.start, block.span.start}, sections);
  }
  if (std::string added = dictionary_.encode_additions(names.dictionary()); !added.empty()) {
    sections.push_back({SectionType::dictionary, std::move(added)});
  }
  std::erase_if(block.tracks, [](const Track& track) { return track.samples.empty(); });
  if (!block.tracks.empty()) {
    sections.push_back(compressed(SectionType::samples, encode_samples(block, header_, known_stacks_)));
  }
  if (!block.gaps.empty()) sections.push_back(compressed(SectionType::gaps, encode_gaps(block.gaps)));
  if (!block.degraded.empty())
    sections.push_back(compressed(SectionType::degraded, encode_degradations(block.degraded)));
  const auto& [readings, marks, intervals] = block.side;
  if (!readings.empty())
    sections.push_back({SectionType::counters, counters_.encode(readings, block.span.start, compressor_)});
  if (!marks.empty()) sections.push_back(compressed(SectionType::marks, encode_marks(marks)));
  if (!intervals.empty()) sections.push_back(compressed(SectionType::intervals, encode_intervals(intervals)));
  if (!block.waits.empty()) {
    sections.push_back(compressed(SectionType::waits, encode_waits(block.waits, block.span.start)));
    if (const auto reach = reach_of(block.waits, block.span)) wait_index_.push_back({index_.size(), *reach});
    for (const ThreadWait& wait : block.waits.list) open_waits_.note(wait);
  }
  // Readers pass over a block of no length.
  if (!unwritten_workloads_.empty() && !block.span.empty()) {
    sections.push_back(
        compressed(SectionType::workloads, encode_workloads(std::exchange(unwritten_workloads_, {}))));
  }
  marks_.insert(marks_.end(), marks.begin(), marks.end());
  known_stacks_ = names.dictionary().leaf.size();

  for (const Gap& gap : block.gaps) add_gap(gaps_, gap);
  for (const Degradation& entry : block.degraded) add_degradation(degraded_, entry);
  for (const Track& track : block.tracks) {
    summary_.add(track);
    for (const Sample& sample : track.samples) {
      totals_.add(track.event, sample.kind, names.end_of(sample.stack),
                  header_.events[index_of(track.event)].samples_in(sample.weight));
    }
  }

  index_.push_back({size_ + bytes.size(), block.span});
  bytes += encode_block(block.span, sections);
  size_ += bytes.size();
  return bytes;
}

std::string SegmentEncoder::seal(const SourceLines& lines) {
  std::vector<Section> sections;
  sections.push_back(compressed(SectionType::index, encode_index(index_)));
  sections.push_back(compressed(SectionType::totals, encode_totals(totals_)));
  if (!gaps_.empty()) sections.push_back(compressed(SectionType::gaps, encode_gaps(gaps_)));
  if (!degraded_.empty())
    sections.push_back(compressed(SectionType::degraded, encode_degradations(degraded_)));
  for (const Nanos step : kSummarySteps) {
    sections.push_back(compressed(SectionType::summary, encode_summary(summary_.summary(step))));
  }
  if (!marks_.empty()) sections.push_back(compressed(SectionType::marks, encode_marks(marks_)));
  if (!workloads_.empty())
    sections.push_back(compressed(SectionType::workloads, encode_workloads(workloads_)));
  if (!wait_index_.empty())
    sections.push_back(compressed(SectionType::wait_index, encode_wait_index(wait_index_)));
  if (const WaitRecords open{open_waits_.until(span().end)}; !open.empty())
    sections.push_back(compressed(SectionType::waits, encode_waits(open, span().start)));
  if (!lines.frames.empty()) sections.push_back(compressed(SectionType::lines, encode_lines(lines)));
  std::string bytes = encode_block(span(), sections) + encode_trailer(size_);
  size_ += bytes.size();
  return bytes;
}

}  // namespace corescope
