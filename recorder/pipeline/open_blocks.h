#pragma once

#include <deque>
#include <map>
#include <optional>

#include "formats/model/block_builder.h"
#include "symbolizer/symbolizer.h"

namespace corescope {

/// Numbers of samples, by `DegradationCause`.
using DegradedCounts = std::array<uint64_t, kDegradationCauseNames.size()>;

/// The blocks that cannot be written yet: the newest, and those with samples that wait for their names. Such
/// a sample has its place in its block, and all later ones go on around it.
class OpenBlocks {
 public:
  /// Past `most_waiting_bytes`, the samples that have waited longest go without.
  OpenBlocks(Symbolizer& symbolizer, size_t most_waiting_bytes)
      : symbolizer_(symbolizer), most_waiting_bytes_(most_waiting_bytes) {}

  /// Both add to the newest block. The sample is stored no earlier than `start`.
  void add(CpuId cpu, EventId event, Naming naming, MonoTime start);
  void add_gap(const Gap& gap) { corescope::add_gap(blocks_.back().builder.gaps, gap); }

  void add_mark(Mark mark) { blocks_.back().side.marks.push_back(std::move(mark)); }

  /// The time that one sample stands for.
  void set_tick(Nanos tick) { tick_ = tick; }

  /// Ends the newest block and begins another.
  void close(MonoInterval span, SideRecords side, WaitRecords waits = {});

  /// Goes on with the samples whose errands have ended.
  void retry_with_news();
  /// Goes on with all, since some wait only for a time to pass.
  void retry_all(MonoTime now);
  void give_up_waiting();

  /// The oldest block, if it is closed and none of its samples waits.
  std::optional<Block> take_ready();

  /// 0 if no sample waits.
  size_t waiting_bytes() const { return waiting_bytes_; }
  const DegradedCounts& degraded() const { return degraded_; }

 private:
  struct Open {
    BlockBuilder builder;
    MonoInterval span;
    SideRecords side;
    std::vector<Degradation> degraded;
    WaitRecords waits;
    size_t waiting = 0;
  };
  struct Waiter {
    Naming naming;
    CpuId cpu{};
    Open* block = nullptr;
    BlockBuilder::Place place;
  };

  void resume(Waiter& waiter, bool may_wait);
  void forget_done();
  void note_lack(const Naming& naming, CpuId cpu, Open& block);

  Symbolizer& symbolizer_;
  size_t most_waiting_bytes_;
  Nanos tick_{};
  /// The last is the newest, and the only one that is not closed.
  std::deque<Open> blocks_ = std::deque<Open>(1);
  std::deque<Waiter> waiters_;  ///< Oldest first.
  size_t waiting_bytes_ = 0;
  DegradedCounts degraded_{};
  /// When a mark last said that the file lacks names.
  std::map<std::string, MonoTime> marked_;
};

}  // namespace corescope
