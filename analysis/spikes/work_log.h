// Tells whether threads usually work, which is what makes their silence news.
#pragma once

#include <map>

#include "analysis/spikes/programs.h"

namespace corescope {

/// How many waits a stored one stands for.
double waits_behind(const SeenWait& wait);

/// When some threads of one program were sampled, and when they woke.
class WorkLog {
 public:
  struct Amount {
    double inside = 0;
    double expected = 0;  ///< From the other times.
  };

  WorkLog(const TickTable& table, Nanos life, std::vector<uint32_t> tick_slots,
          std::vector<const SeenWait*> sleeps);

  Amount ticks_in(SlotRange slots) const;
  Amount wakeups_in(SlotRange slots) const;
  /// True if they did something in most seconds of their process's life outside `slots`, and some of it
  /// before.
  bool is_steady_around(SlotRange slots) const { return is_steady(has_work_, slots); }
  /// The same without the wakeups by timers. A thread that only looks for work every so often has none.
  bool serves_steadily_around(SlotRange slots) const { return is_steady(has_served_, slots); }

  /// True if `slots` has some whole seconds, and they served in nearly all of those.
  bool serves_throughout(SlotRange slots) const;

 private:
  bool is_steady(const std::vector<bool>& seconds, SlotRange slots) const;
  Amount amount_of(double inside, double total, SlotRange slots) const;

  const TickTable& table_;
  Nanos life_;
  size_t second_;                        ///< In slots.
  std::vector<uint32_t> ticks_;          ///< Their slots, ascending.
  std::vector<const SeenWait*> sleeps_;  ///< By their ends.
  double wakeups_ = 0;
  std::vector<bool> has_work_, has_served_;  ///< For each second.
};

/// The logs of one program. Each is made when it is first asked for.
class WorkLogs {
 public:
  WorkLogs(const Roster& roster, const Program& program) : roster_(roster), program_(program) {}

  const WorkLog& of_thread(uint32_t thread);
  /// Of the threads that have its name.
  const WorkLog& of_pool(uint32_t thread);
  const WorkLog& of_all();

 private:
  struct ThreadWork {
    std::vector<uint32_t> ticks;
    std::vector<const SeenWait*> sleeps;
  };

  const std::map<uint32_t, ThreadWork>& threads();
  const WorkLog& log_of(const std::string& key, const std::function<bool(uint32_t thread)>& counts);

  const Roster& roster_;
  const Program& program_;
  std::map<uint32_t, ThreadWork> threads_;
  std::map<std::string, WorkLog> logs_;
};

}  // namespace corescope
