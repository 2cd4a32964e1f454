#pragma once

// What each check measured. Shares are from 0 to 1, and texts are printable, and empty if unknown.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/spikes/spikes.h"

namespace corescope {

struct SaturationEvidence {
  CpuId cpu{};
  WallInterval span;
  double busy = 0;
  std::optional<double> usual, others_busy;
  std::optional<ThreadPortrait> thread;
};

struct TheftEvidence {
  CpuId cpu{};
  NamedThread intruder, owner;
  double intruder_seconds = 0;
  std::string intruder_policy;
  /// The owner's, where the scheduler was traced.
  std::optional<Nanos> wait, longest_wait;
  std::optional<Nanos> queue_wait;  ///< Otherwise that of all tasks.
};

/// Cores that have an owner, and that nobody took.
struct ReservedCores {
  std::vector<CpuId> cpus;
};

struct InterruptEvidence {
  struct Source {
    std::string name;
    double rate = 0;  ///< In a second.
  };

  CpuId cpu{};
  double share = 0;
  std::optional<double> usual;
  std::optional<Source> softirq, line;
  std::string affinity;
};

struct ClockEvidence {
  CpuId cpu{};
  double mhz = 0;
  double reference_mhz = 0;
  std::string governor, idle_states;
};

struct SingleNode {};

struct NumaEvidence {
  NamedThread thread;
  int node = 0;
  double remote = 0;
  double memory_bytes = 0;
  size_t threads = 0;  ///< Those that ran far from their memory, this one included.
};

struct ThrottlingEvidence {
  std::string cgroup;
  double seconds = 0;
  std::optional<double> throttles, quota_us, period_us;
  Workload workload;
};

struct CacheEvidence {
  CpuId cpu{};
  double ipc = 0;
  double usual_ipc = 0;
  std::optional<double> misses, usual_misses;  ///< For each instruction.
};

/// In how many seconds a user's series left its level. Place 1 has the seconds with steal, and place 0 the
/// others.
struct SeriesDips {
  std::string name;
  bool rose = false;
  std::array<int64_t, 2> seconds{}, dips{};
};

struct StealEvidence {
  CpuId cpu{};
  double highest = 0;
  double mean = 0;
  size_t stolen_seconds = 0;
  size_t seconds = 0;
  bool is_from_ticks = false;
  std::optional<SeriesDips> series;
};

struct DiskLoad {
  std::string name;
  double requests = 0;  ///< In a second.
  double milliseconds = 0;
  std::optional<double> usual_milliseconds;
  double busy = 0;
};

struct IoEvidence {
  CpuId cpu{};
  double iowait = 0;
  std::optional<DiskLoad> disk;
};

struct WriterEvidence {
  NamedThread thread;
  /// Of its own samples.
  double syncing = 0;
  double writing = 0;
  std::string caller;
  std::optional<double> writes_per_second;
  std::string file;
  std::optional<Nanos> blocked;
};

/// A thread that kept a core busy walking memory cgroups.
struct MemcgWalk {
  CpuId cpu{};
  NamedThread thread;
  double share = 0;
};

struct MemcgEvidence {
  std::optional<double> dying, live;
  std::optional<MemcgWalk> walk;
};

using FindingEvidence =
    std::variant<std::monostate, SaturationEvidence, TheftEvidence, ReservedCores, InterruptEvidence,
                 ClockEvidence, SingleNode, NumaEvidence, ThrottlingEvidence, CacheEvidence, StealEvidence,
                 IoEvidence, WriterEvidence, MemcgEvidence>;

}  // namespace corescope
