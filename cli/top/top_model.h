#pragma once

#include "analysis/counters/cpu_times.h"
#include "analysis/explain/findings.h"
#include "analysis/views/workload_shares.h"
#include "analysis/waits/wait_list.h"
#include "cli/top/core_strips.h"
#include "formats/text/time_style.h"

namespace corescope {

enum class TopList : uint8_t { functions, processes, cgroups, findings, stuck };
inline constexpr std::array<std::string_view, 5> kTopListNames = {"Functions", "Processes", "Cgroups",
                                                                  "Findings", "Stuck"};

/// A line of the list of functions.
struct FunctionRow {
  enum class Role : uint8_t { function, caller, callee };
  Role role = Role::function;
  uint32_t name = 0;
  std::optional<FlameValue> self;
  FlameValue total;
};

/// What `top` shows, and what its keys have chosen. It prints nothing.
class TopModel {
 public:
  /// `narrowing` has the CPUs, threads and stacks to keep, and no time.
  TopModel(Query narrowing, TimeStyle style, NoteSink warn = {})
      : filter(std::move(narrowing)), style_(style), warn_(std::move(warn)) {}

  /// While it is paused, it keeps what it has.
  void take(std::shared_ptr<const Recording> recording);
  /// Answers for whatever has changed, with strips of so many seconds.
  void refresh(size_t strip_seconds);

  void toggle_pause();
  /// Pauses, and goes so many seconds on.
  void step(int seconds);
  void change_window(int steps);
  /// To the next CPU, by way of all.
  void next_cpu(int steps);
  void choose_hottest_cpu();
  void widen();
  void show_list(TopList list);
  /// Shows the list of cgroups, and then sums it by the next grouping that has any rows.
  void next_grouping();
  void move_cursor(int rows);
  /// Expands a function, or narrows to a process, a cgroup or a stuck thread's process.
  void enter();
  /// Writes the last minutes of all CPUs to a new file. Returns a line for the user.
  std::string save(const std::string& path) const;

  const Recording& recording() const { return *recording_; }
  const TimeStyle& style() const { return style_; }
  bool is_paused() const { return is_paused_; }
  /// The end of the last second that is shown.
  WallTime now() const { return now_; }
  const Query& query() const { return query_; }
  const CoreStrips& strips() const { return strips_; }
  /// In the last second that has them. With no CPU, the mean of the chosen ones.
  std::optional<CpuTimes> times_of(std::optional<CpuId> cpu) const;
  const Profile& profile() const { return profile_; }
  const std::vector<FunctionRow>& functions() const { return functions_; }
  const Explanation& explanation() const { return explanation_; }
  const std::vector<Finding>& findings() const { return explanation_.findings; }
  /// One of each group of threads that are in an unusual wait at the end of the time shown. Empty if the
  /// recording has no waits.
  const std::optional<std::vector<ListedWait>>& stuck() const { return stuck_; }
  Grouping grouping() const { return grouping_; }
  /// The rows of the list of cgroups.
  std::vector<ThreadShare> groups() const { return shares_by(profile_, grouping_); }
  TopList list() const { return list_; }
  size_t cursor() const { return cursor_; }

  Query filter;

 private:
  Inquiry inquiry() const { return Inquiry(*recording_, warn_); }
  WallInterval history() const;
  void read_times();
  void list_functions();
  void find_stuck();
  size_t rows() const;

  TimeStyle style_;
  NoteSink warn_;
  std::shared_ptr<const Recording> recording_;
  bool is_paused_ = false;
  WallTime now_;
  Nanos window_ = 5s;
  TopList list_ = TopList::functions;
  Grouping grouping_ = Grouping::cgroup;
  size_t cursor_ = 0;
  std::string expanded_;

  /// What the answers are for.
  Query query_;
  CoreStrips strips_;
  std::map<CpuId, CpuTimes> times_;
  Profile profile_;
  std::vector<FunctionRow> functions_;
  Explanation explanation_;
  std::optional<std::vector<ListedWait>> stuck_;
};

}  // namespace corescope
