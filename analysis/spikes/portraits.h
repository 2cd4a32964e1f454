// Finds the thread, the function and the leaf of a spike. Every answer that names those has them from here.
#pragma once

#include <map>

#include "analysis/spikes/scans.h"

namespace corescope {

class Portraitist {
 public:
  /// A program's usual work is what it did outside all of its `suspects`.
  Portraitist(const Roster& roster, std::span<const Suspect> suspects);

  /// Fills in all that its sightings tell.
  void describe(Suspect& suspect);
  /// From its samples, or else from the one stack at which it woke another thread.
  std::optional<ThreadPortrait> waker_in(std::span<const Sighting> seen, bool was_running);

 private:
  struct FunctionUse {
    float running = 0, waiting = 0;  ///< Shares of its program's.
    bool wakes_others = false;
  };
  struct UsualWork {
    absl::flat_hash_map<uint32_t, FunctionUse> functions;
    size_t ticks = 0;
  };
  enum class Doing : uint8_t { running, starting, waiting, stopped };
  struct Likeness {
    ThreadPortrait portrait;
    bool is_new = false;
    bool is_usual = false;
    bool is_own = false;
    bool is_of_language = false;
  };

  const UsualWork& usual_work(uint32_t number);
  /// Short processes share little but their starts and ends. 0 if they spend no time there.
  uint32_t busiest_step_of_life(const absl::flat_hash_map<uint32_t, double>& shares) const;
  /// A stack that is cut counts for the heaviest whole one that passes through its outermost function.
  std::vector<Sighting> with_callers(std::span<const Sighting> seen);
  /// The thread with most of the `typical` stacks. All the rest is from its own sightings.
  ThreadPortrait busiest_thread(std::span<const Sighting> seen, std::span<const Sighting> as_sampled,
                                const std::map<uint32_t, double>& typical) const;
  Likeness portray(std::span<const Sighting> as_sampled, Doing doing);
  Mechanism mechanism_in(const Suspect& suspect);
  /// Each once, from the root.
  std::span<const uint32_t> functions_of(uint32_t stack);

  const Roster& roster_;
  const StretchNames& names_;
  std::vector<std::vector<SlotRange>> troubled_;  ///< For each program.
  absl::flat_hash_map<uint32_t, UsualWork> usual_;
  absl::flat_hash_map<uint32_t, Mechanism> mechanisms_;
  std::vector<uint32_t> stack_, last_walk_;
  uint32_t walks_ = 0;
};

}  // namespace corescope
