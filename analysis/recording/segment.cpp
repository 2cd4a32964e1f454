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

/// A longer time with no sample is always a silence.
constexpr Nanos kLongestPause = 1h;
/// Writers end a block after about a second. A longer block may hide a silence, and a shorter pause is none.
constexpr Nanos kLongestUsualBlock = 2s;
/// So much is kept beside a silence, for a spike to be compared with.
constexpr Nanos kWidestMargin = 10s;

/// The blocks of usual length, and the instants of the samples in the others, in order.
std::vector<MonoInterval> stored_times(const SegmentReader& reader, const DamageSink& report) {
  std::vector<MonoInterval> times = reader.block_spans(report);
  const auto is_long = [](MonoInterval block) { return block.length() > kLongestUsualBlock; };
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

/// The work of a table or a search goes by seconds times CPUs, so a segment may cover about one of those for
/// each of its bytes. A recorder writes some forty bytes for each, even when all is idle.
Nanos time_allowed_for(const SegmentReader& reader) {
  constexpr double kFreeCpuSeconds = 100'000;
  const auto cpus = static_cast<double>(std::max<size_t>(1, reader.header().cpus.size()));
  return scaled(1s, std::min((kFreeCpuSeconds + static_cast<double>(reader.size())) / cpus, 1e9));
}

/// The shortest pauses between samples are kept, for as long as the allowed time lasts.
std::vector<MonoInterval> without_silences(const SegmentReader& reader, const DamageSink& report) {
  const Nanos allowed = time_allowed_for(reader);
  if (reader.span().length() <= std::min(allowed, kLongestPause) || reader.header().events.empty())
    return {reader.span()};
  std::vector<MonoInterval> pauses;
  MonoTime reached = reader.span().start;
  for (const MonoInterval time : stored_times(reader, report)) {
    if (time.start > reached) pauses.push_back({reached, time.start});
    reached = std::max(reached, time.end);
  }
  if (reader.span().end > reached) pauses.push_back({reached, reader.span().end});

  std::ranges::stable_sort(pauses, {}, &MonoInterval::length);
  auto first_silence = pauses.begin();
  for (Nanos kept{}; first_silence != pauses.end() && first_silence->length() <= kLongestPause;
       ++first_silence) {
    kept += first_silence->length();
    if (kept > allowed && first_silence->length() > kLongestUsualBlock) break;
  }
  const std::span<MonoInterval> silences(first_silence, pauses.end());
  const Nanos margin = std::clamp<Nanos>(allowed / (2 * std::ssize(silences) + 1), 500ms, kWidestMargin);
  std::ranges::sort(silences, {}, &MonoInterval::start);
  std::vector<MonoInterval> parts{reader.span()};
  for (const MonoInterval silence : silences) {
    if (silence.length() <= 2 * margin) continue;
    parts.back().end = silence.start + margin;
    parts.push_back({silence.end - margin, reader.span().end});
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
