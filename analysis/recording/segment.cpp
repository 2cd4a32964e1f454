#include "analysis/recording/segment.h"

#include <sys/stat.h>

#include <algorithm>

#include "formats/bytes/byte_writer.h"
#include "formats/bytes/hashing.h"
#include "formats/segment/segment_name.h"
#include "formats/text/printable.h"
#include "formats/text/time_style.h"

namespace corescope {
namespace {

/// The blocks of usual length, and the instants of the samples in the others, in order.
std::vector<MonoInterval> stored_times(const SegmentReader& reader, const DamageSink& report) {
  std::vector<MonoInterval> times = reader.block_spans(report);
  const auto is_long = [](MonoInterval block) { return block.length() > kSilenceMargin; };
  std::vector<MonoInterval> instants;
  const auto take = [&instants](const Track& track) {
    for (const Sample& sample : track.samples) instants.push_back({sample.time, sample.time});
  };
  if (const auto first = std::ranges::find_if(times, is_long); first != times.end()) {
    const auto last = std::find_if(times.rbegin(), times.rend(), is_long);
    reader.read_samples(first->joined_with(*last), [](CpuId, EventId) { return true; }, take, report);
  }
  std::erase_if(times, is_long);
  times.insert(times.end(), instants.begin(), instants.end());
  std::ranges::sort(times, {}, &MonoInterval::start);
  return times;
}

std::vector<MonoInterval> without_silences(const SegmentReader& reader, const DamageSink& report) {
  if (reader.span().length() <= 2 * kSilenceMargin || reader.header().events.empty()) return {reader.span()};
  std::vector<MonoInterval> parts;
  for (const MonoInterval time : stored_times(reader, report)) {
    const MonoInterval near =
        reader.span().clipped_to({time.start - kSilenceMargin, time.end + kSilenceMargin});
    if (near.empty()) continue;
    if (parts.empty() || near.start > parts.back().end) parts.push_back(near);
    parts.back() = parts.back().joined_with(near);
  }
  return parts;
}

}  // namespace

uint64_t stamp_of(const std::string& path) {
  ByteWriter facts;
  for (const std::string& file : {path, path + std::string(kLinesExtension)}) {
    struct stat status{};
    ::stat(file.c_str(), &status);
    facts.fixed(status.st_dev);
    facts.fixed(status.st_ino);
    facts.fixed(status.st_size);
    // No program can set the time of change back, as it can that of modification.
    facts.fixed(status.st_ctim);
  }
  return stable_hash(facts.view());
}

Segment Segment::open(const std::string& path, std::string name) {
  const uint64_t stamp = stamp_of(path);
  std::vector<Damage> damage;
  const DamageSink report = [&damage](const Damage& found) { damage.push_back(found); };
  SegmentReader reader(path, report);
  if (reader.span().empty()) throw Error("it ends or is damaged before its first block");
  std::vector<MonoInterval> sampled = without_silences(reader, report);
  return {std::move(reader), std::move(name), stamp, std::move(damage), std::move(sampled)};
}

std::vector<WallInterval> Segment::sampled_in(WallInterval within) const {
  std::vector<WallInterval> parts;
  for (const MonoInterval part : sampled) {
    if (const WallInterval inside = clock.to_wall(part).clipped_to(within); !inside.empty())
      parts.push_back(inside);
  }
  return parts;
}

Note describe_damage(const Segment& segment, const Damage& damage) {
  const TimeStyle style{absl::UTCTimeZone(), segment.header().has_wall_clock};
  const WallInterval span = segment.clock.to_wall(damage.span);
  const std::string when = damage.span == MonoInterval{} ? ""
                           : span.empty()                ? " after " + style.full(span.start)
                                                         : " from " + style.range(span);
  return fmt::format("{}: {}; lost: {}{}", printable(segment.name), damage.cause, damage.lost, when);
}

std::vector<WallGap> gaps_of_damage(const Segment& segment, const Damage& damage) {
  std::vector<WallGap> gaps;
  gaps.reserve(damage.gaps.size());
  for (const Gap& gap : damage.gaps)
    gaps.push_back({gap.cpu, gap.reason, segment.clock.to_wall(gap.span), gap.samples});
  if (!damage.samples_lost) return gaps;
  for (const CpuId cpu : segment.header().cpus)
    gaps.push_back({cpu, GapReason::damaged, segment.clock.to_wall(damage.span), 0});
  return gaps;
}

}  // namespace corescope
