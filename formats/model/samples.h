#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/model/degradation.h"
#include "formats/model/ids.h"
#include "formats/model/readings.h"
#include "formats/model/time.h"

namespace corescope {

/// What the CPU was doing. The values are stored.
enum class SampleKind : uint8_t { user, kernel, softirq, guest, idle };
inline constexpr size_t kSampleKinds = 5;
inline constexpr std::array<std::string_view, kSampleKinds> kSampleKindNames = {"user", "kernel", "softirq",
                                                                                "guest", "idle"};

struct Sample {
  MonoTime time;
  uint64_t weight = 0;  ///< How much of its event the sample stands for: nanoseconds, for a clock.
  ThreadId thread{};
  StackId stack{};
  SampleKind kind = SampleKind::user;
  bool operator==(const Sample&) const = default;
};

/// The samples of one event on one CPU, in time order.
struct Track {
  CpuId cpu{};
  EventId event{};
  std::vector<Sample> samples;
  bool operator==(const Track&) const = default;
};

/// Why samples are missing. The values are stored.
enum class GapReason : uint8_t {
  ring_full,  ///< The kernel dropped records.
  throttled,  ///< The kernel stopped the event for interrupting too often.
  shed,       ///< The recorder dropped samples because its queue was full.
  disk,       ///< The disk was full or stalled for longer than the recorder could buffer.
  damaged,    ///< Bytes of the segment fail their checksum. Found by readers, never written.
  paused,     ///< A stop condition held.
  offline,    ///< The CPU was offline, or not yet sampled again.
  /// The CPU was idle. The kernel counts samples between two of its own ticks, so it throttles the event of a
  /// CPU that sleeps with its tick stopped, until that CPU runs something for as long as a tick.
  asleep,
};
inline constexpr std::array<std::string_view, 8> kGapReasonNames = {
    "ring_full", "throttled", "shed", "disk", "damaged", "paused", "offline", "asleep"};

/// True if samples were due and are gone; false if none were meant to be taken, or all would be idle.
constexpr bool is_loss(GapReason reason) { return reason < GapReason::paused; }

struct Gap {
  CpuId cpu{};
  GapReason reason = GapReason::ring_full;
  MonoInterval span;
  uint64_t samples = 0;  ///< 0 if the number is unknown.
  bool operator==(const Gap&) const = default;
};

/// Adds `gap`, extending a recent entry of `gaps` where it continues one.
void add_gap(std::vector<Gap>& gaps, const Gap& gap);

/// About one second of a recording.
struct Block {
  MonoInterval span;
  std::vector<Track> tracks;
  std::vector<Gap> gaps;
  SideRecords side;
  std::vector<Degradation> degraded;
};

}  // namespace corescope
