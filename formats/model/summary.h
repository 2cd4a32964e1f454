#pragma once

#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "formats/model/dictionary.h"
#include "formats/model/samples.h"

namespace corescope {

/// The widths of a segment's summary buckets. Each divides the next, and buckets start at its multiples.
inline constexpr std::array<Nanos, 3> kSummarySteps = {1s, 10s, 60s};

/// Peaks are counted in aligned windows of this width: a burst of twice the width always fills one.
inline constexpr Nanos kPeakWindow = 100ms;

struct SummaryBucket {
  std::array<uint32_t, kSampleKinds> samples{};
  /// The most samples of each kind in one window. The place of `idle` holds that of all other kinds together.
  std::array<uint32_t, kSampleKinds> peak{};
  bool operator==(const SummaryBucket&) const = default;
};
inline constexpr size_t kBusyPeak = index_of(SampleKind::idle);

struct SummaryRow {
  CpuId cpu{};
  EventId event{};
  WallTime start;
  std::vector<SummaryBucket> buckets;
  bool operator==(const SummaryRow&) const = default;
};

struct Summary {
  Nanos step{};
  std::vector<SummaryRow> rows;
  bool operator==(const Summary&) const = default;
};

/// Sample counts of a whole segment.
struct Totals {
  std::vector<uint64_t> by_event;
  std::array<uint64_t, kSampleKinds> by_kind{};
  /// Of samples that are not idle.
  std::array<uint64_t, kRootNodes> by_stack_end{};
  void add(EventId event, SampleKind kind, std::optional<StackEnd> end, uint64_t samples) {
    by_event[index_of(event)] += samples;
    by_kind[index_of(kind)] += samples;
    if (end && is_busy(kind)) by_stack_end[index_of(*end)] += samples;
  }
  bool operator==(const Totals&) const = default;
};

/// Sums tracks into buckets, on the wall clock of their segment.
class SummaryBuilder {
 public:
  explicit SummaryBuilder(ClockPair clock) : clock_(clock) {}

  /// Tracks of one CPU and event must arrive in time order.
  void add(const Track& track);

  /// `step` is one of `kSummarySteps`.
  Summary summary(Nanos step) const;

 private:
  struct OpenRow {
    std::vector<SummaryRow> runs;
    WallTime window_end;
    std::array<uint32_t, kSampleKinds> in_window{};
  };

  ClockPair clock_;
  std::map<std::pair<CpuId, EventId>, OpenRow> rows_;
};

}  // namespace corescope
