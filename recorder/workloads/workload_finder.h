#pragma once

#include "formats/model/readings.h"
#include "recorder/workloads/name_sources.h"
#include "symbolizer/errands.h"

namespace corescope {

/// Finds the names of the cgroups that each segment has. It belongs to the naming thread, and touches no file
/// there: each source is asked in an errand of its own, so one that hangs costs only its own names. No sample
/// waits for it.
class WorkloadFinder {
 public:
  /// `roots` are where the node's root folder may be. That of process 1 is the node's in a container that
  /// shares the node's pids.
  explicit WorkloadFinder(Errands& errands, std::vector<std::string> roots = {"/", "/proc/1/root"})
      : errands_(errands), roots_(std::move(roots)) {}
  WorkloadFinder(const WorkloadFinder&) = delete;

  /// The segment has these cgroups. Its dictionary's table only grows.
  void note_cgroups(std::span<const std::string> of_dictionary);
  void note_cgroups(const std::vector<Reading>& readings);

  /// Sends the errands that are due.
  void look(MonoTime now);

  /// True while an errand is out that has not yet been for long.
  bool expects_news(MonoTime now) const;

  /// The names that the segment does not have yet.
  StoredWorkloads take_news() { return std::exchange(news_, {}); }

  /// The next segment needs all its names again.
  void end_segment();

 private:
  struct Search {
    CgroupIds ids;
    int tries_left = 0;
    Nanos pause{};
    MonoTime due = MonoTime::min();
    std::bitset<kNameSources.size()> unasked;  ///< The sources that have yet to be asked in this try.
  };

  void note_cgroup(const std::string& cgroup);
  void send_to(size_t source, MonoTime now);
  void take(const NameQuestion& question);

  Errands& errands_;
  std::vector<std::string> roots_;
  /// Every pod and container of this segment and of the one before, with what is known of it.
  StoredWorkloads present_, earlier_;
  size_t present_bytes_ = 0;
  size_t known_of_dictionary_ = 0;
  StoredWorkloads news_;
  std::map<std::string, Search> searches_;
  std::array<WaitPointer, kNameSources.size()> errand_of_source_;
};

}  // namespace corescope
