#pragma once

#include <mutex>

#include "recorder/counters/counter_source.h"

namespace corescope {

/// Reads each source when it is due, and says why of those that give nothing. While one thread hangs in a
/// source, another may go on with the rest.
class SourceSet {
 public:
  using Clock = std::function<MonoTime()>;

  SourceSet(CounterOptions options, std::vector<SourceKind> kinds, Clock clock);

  /// Call about once a second. The first call only sets the counters' starting points.
  std::vector<Reading> read(const std::vector<BusyThread>& busy, bool is_last);

  /// True, once, if a source has kept its thread for too long.
  bool take_hang();

 private:
  struct Slot {
    SourceKind kind;
    CounterSource source;
    std::optional<MonoTime> read_at;
    MonoTime due;
    Nanos cost{};  ///< Of a turn, smoothed.
    std::string trouble;
    std::string left_out;
    std::optional<MonoTime> entered;
    bool hangs = false;
  };

  void take_turn(Slot& slot, MonoTime now, const std::vector<BusyThread>& busy, bool is_last);
  void keep(Reading reading);

  CounterOptions options_;
  Clock clock_;
  Nanos allowance_;
  std::mutex mutex_;
  std::vector<Slot> slots_;
  std::optional<MonoTime> reported_at_;
  std::vector<Reading> readings_;
};

}  // namespace corescope
