#pragma once

#include "analysis/counters/marks.h"
#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "analysis/recording/named_thread.h"
#include "analysis/spikes/track_tap.h"

namespace corescope {

enum class SpikePattern : uint8_t {
  saturated,  ///< Busy for most of a second or more.
  burst,      ///< Busy for less, or only lightly.
  kernel,     ///< More time in the kernel, at much the same load.
  softirq,
  stack_change,  ///< Other code, at much the same load.
  hopping,       ///< One hot thread, on several CPUs in turn.
  stall,         ///< Ticks were due and none came.
  quiet,         ///< A service has stopped, or waits where it does not usually wait.
};
inline constexpr std::array<std::string_view, 8> kSpikePatternNames = {
    "saturated", "burst", "kernel", "softirq", "stack_change", "hopping", "stall", "quiet"};

/// A well-known kind of trouble, which shows in the stacks.
enum class Mechanism : uint8_t {
  none,
  collector,
  fork,
  reclaim,
  compaction,
  page_faults,
  spinning,
  short_processes
};
inline constexpr std::array<std::string_view, 8> kMechanismNames = {
    "", "collector", "fork", "reclaim", "compaction", "page_faults", "spinning", "short_processes"};

/// A thread, and what it did. Texts are printable, and empty if unknown.
struct ThreadPortrait {
  Pid pid = -1;
  Pid tid = -1;
  std::string process, comm, cgroup;
  /// The frame that tells this moment from its program's usual work, and covers most of it.
  std::string function;
  std::string leaf;                ///< Its hottest innermost function.
  std::vector<std::string> stack;  ///< Its most typical one through `function`, from the root.
  double function_share = 0;       ///< Of the spike's time.
  Workload workload;

  NamedThread thread() const { return {pid, tid, comm, process, cgroup, workload}; }
};

/// A program that a spike kept waiting, by its thread that waited longest.
struct HeldUp {
  NamedThread thread;
  WaitReason reason = WaitReason::unknown;
  double seconds = 0;  ///< Of all its threads together.
};

/// What the search of its own stretch knows of a spike's place among its program's habits.
struct SpikeTraits {
  bool is_resident = false;     ///< Its program was there all along, as a service is and a job is not.
  bool is_one_process = false;  ///< Other processes of its name are other programs.
  bool is_new_code = false;     ///< Its program seldom runs that function, or waits in it.
  bool is_usual_code =
      false;                 ///< Its program often runs that function. One that it only waits in is neither.
  bool is_own_code = false;  ///< The function is its program's, and not a library's or the kernel's.
  bool is_of_language = false;  ///< The function is of Python, Java or JavaScript.
  bool is_lull = false;         ///< Its threads waited where they always do, only longer.
  bool is_routine = false;      ///< Jobs do such things all the time: change their code, or take turns.
  bool is_unfinished = false;   ///< Its longest wait had not ended by the end of the search.
  /// The times that its program swelled about as much, though too faintly to be a spike.
  uint8_t faint_likes = 0;
};

/// Its thread is the one that ran or waited most, or in a stall the one that ran last.
struct Spike : ThreadPortrait {
  SpikePattern pattern = SpikePattern::burst;
  WallInterval span;
  CpuId cpu{};              ///< Of several, the one with most of it.
  std::vector<CpuId> cpus;  ///< Ascending.
  /// Of its ticks, those that make the pattern; and the same at other times.
  double share = 0;
  double usual = 0;
  std::optional<double> others_busy;  ///< The mean of the other CPUs meanwhile.
  SampleKind kind = SampleKind::idle;
  /// The mean number of its program's threads that ran meanwhile, or that waited so; and the same at other
  /// times.
  double load = 0;
  double usual_load = 0;
  uint32_t threads = 1;              ///< Those that took part.
  std::vector<NamedThread> members;  ///< The first few of those, but for its own.
  double seconds = 0;                ///< The time that it added, moved to other code or lost.
  Mechanism mechanism = Mechanism::none;
  WaitReason reason = WaitReason::unknown;
  /// Whom a quiet one waited for: the thread that let it go on, or that had its CPU.
  std::optional<ThreadPortrait> waker;
  std::vector<HeldUp> held_up;  ///< The longest first.
  SpikeTraits traits;

  // These depend on all the time that was searched.
  /// It lasts for nearly all that was looked at, and so ranks last.
  bool is_constant = false;
  /// How often its program did the like, this time included.
  size_t occasions = 1;
  bool is_unusual = false;
  /// It would be unusual, if its program or its host did not do new things so often.
  bool is_one_of_many = false;
  /// It is unusual, or else a service's stall that keeps coming back and hurts each time.
  bool may_be_cause = false;
  double score = 0;
  /// The same for related spikes that may be a cause. The one that set the others off comes first.
  std::optional<size_t> incident;
  bool follows_another = false;  ///< It would not have happened without another spike of its incident.
  std::optional<size_t> group;
  std::vector<WallMark> marks;

  bool is_waiting() const { return pattern == SpikePattern::quiet || pattern == SpikePattern::stall; }
  bool is_of_load() const { return pattern <= SpikePattern::burst || pattern == SpikePattern::hopping; }
  bool is_in_queue() const { return reason == WaitReason::runnable || reason == WaitReason::throttled; }
  /// That of its samples, or "stall", or "waiting".
  std::string_view kind_name() const;
  /// "kernel 100%, usually 2%".
  std::string describe_shares() const;
};

/// Three or more spikes in which one program did the same.
struct SpikeGroup {
  std::vector<size_t> members;  ///< Places among the spikes, in time order.
  std::optional<Nanos> period;  ///< Empty if they are irregular.
  std::string function;         ///< That of most of them; empty if there is none.
};

inline constexpr Nanos kSpikeContext = 150s;

struct SpikeReport {
  std::vector<Spike> spikes;  ///< The most notable first.
  std::vector<SpikeGroup> groups;
  /// What could not be looked for, and why.
  std::vector<Note> notes;
  Nanos searched{};  ///< 0 if no time has steady samples or counters.
};

/// Those that overlap the query. The minutes around it serve as their baseline, up to `context` on each side.
SpikeReport find_spikes(const Inquiry& inquiry, const Query& query, Nanos context = kSpikeContext);

/// The two halves of that. The first gives those of the context and of all CPUs too, with no groups or marks.
SpikeReport survey_spikes(const Inquiry& inquiry, const Query& query, Nanos context,
                          const TrackTap& tap = {});
SpikeReport narrowed_to(SpikeReport survey, const Inquiry& inquiry, const Query& query);

/// What the query's samples show most, named as a spike of that time would be. Empty if there are none.
std::optional<Spike> portray_selection(const Inquiry& inquiry, const Query& query);

/// The query on the spike's CPUs and time. That of a hopping thread is on that thread too, and that of a
/// quiet one on its program's waits.
Query query_of(const Spike& spike, Query query);

}  // namespace corescope
