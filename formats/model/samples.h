#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/model/degradation.h"
#include "formats/model/ids.h"
#include "formats/model/readings.h"
#include "formats/model/stored_enum.h"
#include "formats/model/time.h"
#include "formats/model/waits.h"

namespace corescope {

/// What the CPU was doing. A sample stores the number in three bits.
enum class SampleKind : uint8_t { user = 0, kernel = 1, softirq = 2, guest = 3, idle = 4 };

struct SampleKindRow {
  SampleKind value;
  std::string_view name;
  bool is_busy;
};
inline constexpr auto kSampleKindTable = std::to_array<SampleKindRow>({
    {SampleKind::user, "user", true},
    {SampleKind::kernel, "kernel", true},
    {SampleKind::softirq, "softirq", true},
    {SampleKind::guest, "guest", true},
    {SampleKind::idle, "idle", false},
});
static_assert(is_indexed_by_value(kSampleKindTable));

inline constexpr size_t kSampleKinds = kSampleKindTable.size();
inline constexpr auto kSampleKindNames = names_in(kSampleKindTable);
constexpr bool is_busy(SampleKind kind) { return kSampleKindTable[index_of(kind)].is_busy; }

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

/// Why samples are missing.
enum class GapReason : uint8_t {
  ring_full = 0,  ///< The kernel dropped records.
  throttled = 1,  ///< The kernel stopped the event for interrupting too often.
  shed = 2,       ///< The recorder dropped samples because its queue was full.
  disk = 3,       ///< The disk was full or stalled for longer than the recorder could buffer.
  damaged = 4,    ///< Bytes of the segment fail their checksum. Found by readers, never written.
  paused = 5,     ///< A stop condition held.
  offline = 6,    ///< The CPU was offline, or not yet sampled again.
  /// The CPU was idle. The kernel counts samples between two of its own ticks, so it throttles the event of a
  /// CPU that sleeps with its tick stopped, until that CPU runs something for as long as a tick.
  asleep = 7,
  other = 8,  ///< Only a later release knows the reason, or the kind of these samples.
};

struct GapReasonRow {
  GapReason value;
  std::string_view name;
  /// Samples were due and are gone. Otherwise none were meant to be taken, or all would be idle.
  bool is_loss;
  /// Nothing is known of what the CPU did. Ticks still come between the drops of a throttled event or a full
  /// queue, and a CPU that is offline or asleep does nothing.
  bool is_blind;
};
inline constexpr auto kGapReasonTable = std::to_array<GapReasonRow>({
    {GapReason::ring_full, "ring_full", true, true},
    {GapReason::throttled, "throttled", true, false},
    {GapReason::shed, "shed", true, false},
    {GapReason::disk, "disk", true, true},
    {GapReason::damaged, "damaged", true, true},
    {GapReason::paused, "paused", false, true},
    {GapReason::offline, "offline", false, false},
    {GapReason::asleep, "asleep", false, false},
    {GapReason::other, "other", true, true},
});
static_assert(is_indexed_by_value(kGapReasonTable));

inline constexpr auto kGapReasonNames = names_in(kGapReasonTable);
constexpr bool is_loss(GapReason reason) { return kGapReasonTable[index_of(reason)].is_loss; }
constexpr bool is_blind(GapReason reason) { return kGapReasonTable[index_of(reason)].is_blind; }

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
  WaitRecords waits;
};

}  // namespace corescope
