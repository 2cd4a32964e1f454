#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

struct EventInfo {
  std::string name;
  /// The time that the event aims to leave between two samples on a busy CPU; 0 if there is no such aim.
  Nanos period{};
  /// Weights are nanoseconds.
  bool is_clock = false;
  /// Idle CPUs are sampled too, so a missing tick is a fact about the CPU.
  bool samples_idle = false;
  /// Each stored sample stands for as many as its weight, as a line of folded stacks does.
  bool is_counted = false;
  /// How much of the event a fully busy CPU has in a second. Empty where the count of samples tells the load.
  /// It is read from the header's facts: see busy_rates.h.
  std::map<CpuId, uint64_t> busy_rates;

  uint64_t samples_in(uint64_t weight) const { return is_counted ? weight : 1; }
  bool operator==(const EventInfo&) const = default;
};

/// What holds for a whole segment. When any of it changes, the writer starts another segment.
struct SegmentHeader {
  /// Counts up through a folder, across restarts, whatever the clocks do.
  uint64_t sequence = 0;
  /// If false, `clock.wall` equals `clock.mono`.
  bool has_wall_clock = true;
  ClockPair clock;
  /// Stored sample times differ from the true ones by less than this.
  Nanos time_unit = 100us;
  std::vector<CpuId> cpus;        ///< Ascending.
  std::vector<EventInfo> events;  ///< None in a segment of counters alone.
  /// Facts about the host and the run, such as "hostname" and "boot_id". docs/format.md lists the keys.
  std::map<std::string, std::string> facts;

  std::string fact(const std::string& key) const {
    const auto found = facts.find(key);
    return found == facts.end() ? std::string() : found->second;
  }
  /// Empty if it has only counters.
  std::string first_event() const { return events.empty() ? "" : events.front().name; }
  /// If false, the samples' times mean nothing.
  bool has_times() const { return !facts.contains("untimed"); }
  bool has_counters() const { return events.empty() || facts.contains("counters"); }
  bool has_waits() const { return fact("waits") == "on"; }
  bool has_traces() const {
    return facts.contains("sched") || facts.contains("irq") || facts.contains("block");
  }
  bool operator==(const SegmentHeader&) const = default;
};

}  // namespace corescope
