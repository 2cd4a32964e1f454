#pragma once

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "analysis/spikes/stretch_names.h"
#include "analysis/spikes/stretches.h"
#include "analysis/spikes/tick_bits.h"
#include "analysis/spikes/track_tap.h"

namespace corescope {

/// The bit that says so in a slot's flags. A slot with none was not recorded.
enum class TickFlag : uint8_t { present, busy, kernel, softirq, guest, missed };

struct BusyTick {
  uint32_t stack;
  uint32_t thread;
};

struct StackTraits {
  uint32_t leaf : 31 = 0;  ///< Its innermost function.
  /// It passes through a function that the whole machine ran only at a few moments.
  uint32_t is_rare : 1 = 0;
};

/// How often a thread was sampled, and in which slots first and last.
struct ThreadUse {
  uint32_t ticks = 0;
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
  uint32_t stack = 0;  ///< Of any one sample.
};

/// What every CPU did in each slot of about 10 ms. Samples that do not match the query count as idle.
class TickTable {
 public:
  /// False if the stretch has no sample, and so nothing to scan. Keeps its memory from one call to the next.
  bool read(const Inquiry& inquiry, const Query& query, const SampledStretch& stretch,
            const TrackTap& tap = {});
  /// Works out the traits, which are blank until then. That walks every node of the dictionaries.
  void judge_stacks();

  const std::vector<CpuId>& cpus() const { return cpus_; }
  SlotRange all() const { return {0, slots_}; }
  Nanos step() const { return step_; }
  WallInterval span_of(SlotRange slots) const;
  SlotRange slots_of(WallInterval span) const;
  std::optional<size_t> row_of(CpuId cpu) const;
  TickBits bits(size_t row, TickFlag flag) const;
  /// Only of a busy slot.
  const BusyTick& tick(size_t row, size_t slot) const { return ticks_.get()[(row * stride_) + slot]; }
  /// Visits each of a row's `busy` slots with its tick. It prefetches, since the processor does not do so for
  /// a sparse row.
  template <class Visit>
  void visit_ticks(size_t row, const TickBits& busy, const Visit& visit) const {
    constexpr size_t kAhead = 256;
    const BusyTick* const ticks = &tick(row, 0);
    const size_t last = stride_ - 1;
    busy.visit(all(), [&](size_t slot) {
      __builtin_prefetch(ticks + std::min(slot + kAhead, last));
      visit(slot, ticks[slot]);
    });
  }
  SampleKind kind(size_t row, size_t slot) const;
  StackTraits traits(uint32_t stack) const { return traits_[stack]; }
  const StretchNames& names() const { return *names_; }
  StretchNames& names() { return *names_; }
  /// Empty for a thread that was numbered after the samples were read.
  ThreadUse use_of(uint32_t thread) const {
    return thread < thread_uses_.size() ? thread_uses_[thread] : ThreadUse();
  }

 private:
  /// In which of 64 slices of the stretch, and how often.
  struct Use {
    uint64_t slices = 0;
    uint64_t ticks = 0;
    void operator+=(const Use& other) { *this = {slices | other.slices, ticks + other.ticks}; }
  };

  void read_segment(const Inquiry& inquiry, const Segment& segment, const Query& query, const TrackTap& tap);
  void apply_gaps(const Inquiry& inquiry);

  SampledStretch stretch_;
  Nanos step_{};
  size_t slots_ = 0;
  size_t stride_ = 0;
  unsigned slice_shift_ = 0;
  std::vector<CpuId> cpus_;
  std::vector<uint8_t> flags_;
  /// Not cleared, so that only the pages with busy ticks take memory.
  std::shared_ptr<BusyTick[]> ticks_;
  size_t room_for_ticks_ = 0;
  std::shared_ptr<StretchNames> names_;
  std::vector<Use> stack_uses_, node_uses_;
  std::vector<StackTraits> traits_;
  std::vector<ThreadUse> thread_uses_;
};

}  // namespace corescope
