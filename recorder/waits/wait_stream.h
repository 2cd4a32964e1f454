#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>

#include "recorder/waits/hooked_task.h"
#include "recorder/waits/sleeper_copy.h"
#include "recorder/waits/wait_source.h"

namespace corescope {

/// The naming thread's work on waits: joins each with its waker, names both, and follows those that are still
/// open from one segment into the next. A wait goes into whichever block is newest once it is named, so it
/// never holds samples back.
class WaitStream {
 public:
  /// Waits that lack their names keep at most `most_bytes`. With `cpus`, those on others are dropped. So are
  /// those of `command` before its exec, where its samples begin too.
  WaitStream(WaitSource& source, Symbolizer& symbolizer, Errands& errands, size_t most_bytes,
             std::vector<CpuId> cpus = {}, std::optional<Pid> command = {})
      : source_(source),
        symbolizer_(symbolizer),
        errands_(errands),
        most_bytes_(most_bytes),
        cpus_(std::move(cpus)),
        command_(command) {}

  /// Call it in time order with the symbolizer's other records.
  void add(const CapturedWait& wait);
  /// In place of `add`, while nothing can be written.
  void lose(const CapturedWait& wait);

  /// Asks the source, if that is due at `now`.
  void survey_if_due(MonoTime now);
  void survey_for_last_time(MonoTime now) { survey(now, /*is_last=*/true); }

  /// Goes on with the waits whose errands have ended; given a time, with all.
  void go_on(std::optional<MonoTime> now);
  /// All that wait for their names go without.
  void give_up_waiting();
  /// 0 if no wait lacks its names.
  size_t waiting_bytes() const { return waiting_bytes_ + (readings_.size() * sizeof(Reading)); }

  /// For a block that ends at `end`.
  WaitRecords take(MonoTime end);

  /// Call it when the symbolizer has begun a new dictionary, after `give_up_waiting` and `take`.
  void carry_over(const Dictionary& old);

  /// What surveys have cost the naming thread.
  Nanos survey_time() const { return survey_time_; }

 private:
  struct Unnamed {
    ThreadWait wait;
    Pid tid = -1;
    uint64_t wait_class = 0;
    TaskNaming waiter;
    std::optional<TaskNaming> waker;

    size_t memory() const { return waiter.naming.memory() + (waker ? waker->naming.memory() : 0); }
  };
  struct Waker {
    MonoTime start;  ///< Of the wait.
    MonoTime time;
    TaskNaming task;
  };
  struct Open {
    MonoTime start;
    MonoTime seen_at;
    int surveys_missed = 0;
    std::optional<ThreadWait> named;
    bool is_stored = false;  ///< In the current segment.
  };
  /// The last wait that was stored of a class.
  struct Example {
    ThreadWait wait;
    size_t count = 0;  ///< Of all that were stored.

    /// Its class may have been thinned out, so that the next segment needs it for the rest.
    bool may_owe(MonoTime now) const;
  };
  /// Of the waiting threads of one process. Its errand may outlive this stream.
  struct Reading {
    std::vector<open_wait_record> threads;
    MonoTime since;
    WaitPointer errand;
    SleeperCopies copies;
  };

  void begin(const CapturedWait& captured);
  /// True if it is done with.
  bool advance(Unnamed& unnamed, bool may_wait);
  void store(ThreadWait wait, Pid tid, uint64_t wait_class);
  void survey(MonoTime now, bool is_last);
  void read_sleepers(std::vector<open_wait_record> threads, const capture_settings& settings, MonoTime now);
  void take_readings(std::optional<MonoTime> now);
  void add_rest(const wait_facts& rest);
  /// For a reported wait whose end was lost: it ends where it was last seen. Returns its length so far.
  Nanos end_open(Pid tid);

  WaitSource& source_;
  Symbolizer& symbolizer_;
  Errands& errands_;
  size_t most_bytes_;
  std::vector<CpuId> cpus_;
  std::optional<Pid> command_;
  std::deque<Unnamed> unnamed_;  ///< Oldest first.
  size_t waiting_bytes_ = 0;
  absl::flat_hash_map<Pid, Waker> wakers_;  ///< By the thread that they woke.
  std::map<Pid, Open> open_;
  absl::flat_hash_map<uint64_t, Example> examples_;  ///< By class.
  std::vector<std::shared_ptr<Reading>> readings_;
  std::map<uint32_t, WaitPointer> hanging_;  ///< The errands that were given up, by their process.
  WaitRecords ready_;
  MonoTime next_survey_;
  Nanos survey_time_{};
};

}  // namespace corescope
