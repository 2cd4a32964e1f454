// Who waited for whom during a spike.
#pragma once

#include "analysis/spikes/scans.h"

namespace corescope {

/// Of a quiet one: the holder that let its threads go on, or the program that had their CPUs.
std::vector<Sighting> sightings_behind(const Roster& roster, const Suspect& suspect);

/// Finds the programs that a spike kept waiting: its clients, and those that queued for its CPUs.
class VictimFinder {
 public:
  explicit VictimFinder(const Roster& roster);

  std::vector<HeldUp> held_up_by(const Suspect& suspect) const;

 private:
  struct Queue {
    uint32_t program = 0;
    std::vector<NumberedWait> waits;  ///< By their ends.
    Nanos total{};
  };

  void add_clients(const Suspect& suspect, std::vector<HeldUp>& victims) const;
  void add_crowded(const Suspect& suspect, std::vector<HeldUp>& victims) const;

  const Roster& roster_;
  std::vector<NumberedWait> long_waits_;  ///< Those that a thread ended, by their ends.
  std::vector<Queue> queues_;
};

}  // namespace corescope
