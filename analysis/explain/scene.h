#pragma once

#include "analysis/counters/counter_grid.h"
#include "analysis/explain/cause.h"
#include "analysis/explain/core_survey.h"

namespace corescope {

/// Counters in the whole seconds of some time, and around them.
class ComparedCounters {
 public:
  static constexpr size_t kDuring = 1;

  ComparedCounters() = default;
  ComparedCounters(const Inquiry& inquiry, WallInterval during, WallInterval unusual, MetricSet metrics);

  const CounterGrid& grid() const { return grid_; }
  double seconds() const { return to_seconds(grid_.columns[kDuring].length()); }
  std::optional<double> during(const Series& series) const { return grid_.value(series, kDuring); }
  std::optional<double> usual(const Series& series) const;
  /// The mean before and after, of what `value` gives for a column.
  std::optional<double> usual_of(const std::function<std::optional<double>(size_t)>& value) const;
  /// These are for what changes seldom and is read seldom: from that time, or else from around it.
  std::optional<double> level(const Series& series) const;
  std::string text(const Series& series) const;

 private:
  CounterGrid grid_;
};

/// What a scene needs of the counters of its whole selection.
ComparedCounters counters_of_selection(const Inquiry& inquiry, WallInterval span);

/// All that the checks read, read once.
struct Scene {
  /// `spikes` are ranked, and may lie outside the selection.
  Scene(const Inquiry& inquiry, Query selection, std::span<const Spike> spikes,
        const std::optional<Cause>& cause, ComparedCounters of_selection);

  /// The ticks that a CPU was due in the selection, or in the focus.
  double due_ticks(CpuId cpu, TickCounts SurveyCounts::* when) const;
  /// Why the selection's samples can tell nothing; empty if they can.
  Note why_unsampled() const;
  /// True if only a command or some processes were sampled, so that what else ran is unknown.
  bool lacks_other_programs() const;
  /// `what` is such as "The clock is".
  Note why_unknown(std::string_view what, const std::string& source) const;
  CpuId cpu() const { return focus.cpus.front(); }
  /// True if what took `share` of the selection takes nearly as much around it, and enough is known of that
  /// time.
  bool is_as_usual(double share, std::optional<double> usual) const;

  const Inquiry& inquiry;
  Query query;
  std::vector<CpuId> cpus;  ///< The query's, listed.
  const std::optional<Cause>& cause;
  std::optional<Spike> spike;  ///< The first in which something ran.
  Query focus;                 ///< Has one CPU.
  WallInterval unusual;        ///< The whole spike, or else the selection.
  EventInfo event;
  std::map<CpuId, double> busy;  ///< Of every CPU that was measured, within the focus.
  std::map<CpuId, CoreSurvey> cores;
  ComparedCounters in_focus, in_selection;
  StoredWorkloads workloads = inquiry.workloads(query.span);  ///< For the counters' cgroups.
};

}  // namespace corescope
