// What is known of a segment without reading it. The names and types of these columns are those of the
// database's tables, so a later release may add columns, and may change none.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/spikes/spikes.h"
#include "fleet/rows/columns.h"

namespace corescope {

/// Threads that share all their names.
struct Actor {
  uint64_t actor = 0;  ///< A key of the others.
  std::string process, comm, cgroup, pod, name_space, container, unit;

  static Actor of(const NamedThread& thread);
  /// With printable names, and no numbers.
  NamedThread thread() const;

  static void columns(const auto& visit) {
    visit("actor", &Actor::actor);
    visit("process", &Actor::process);
    visit("comm", &Actor::comm);
    visit("cgroup", &Actor::cgroup);
    visit("pod", &Actor::pod);
    visit("namespace", &Actor::name_space);
    visit("container", &Actor::container);
    visit("unit", &Actor::unit);
  }
};

/// A spike's place in a list of a fleet's.
enum SpikeRank : uint8_t {
  kLeadsUnusualIncident = 0,
  kLeadsReturningStall = 1,
  kInAnIncident = 2,  ///< Another spike set it off, or it comes back too often to be news.
  kOrdinarySpike = 3,
};

struct SpikeRow : Actor {
  WallTime start, end;
  uint8_t rank = kOrdinarySpike;
  double score = 0;
  uint64_t stack = 0;        ///< `spike_key`, or 0 if it has none.
  uint64_t whole_stack = 0;  ///< The key of `spike_frames`, or 0.
  std::string function, leaf, pattern, kind, reason, mechanism;
  CpuId cpu{};
  std::vector<CpuId> cpus;
  Pid pid = -1;
  Pid tid = -1;
  uint32_t threads = 1;
  uint32_t occasions = 1;
  double share = 0;
  double usual = 0;
  double others_busy = -1;  ///< Negative if unknown.
  double load = 0;
  double usual_load = 0;
  bool is_unusual = false;
  bool is_constant = false;

  /// But for its rank and its whole stack.
  static SpikeRow of(const Spike& spike);
  /// With no stack, waker, victims or marks: only its host's segments have those.
  Spike spike() const;
  WallInterval span() const { return {start, end}; }
  bool is_notable() const { return rank <= kLeadsReturningStall; }

  static void columns(const auto& visit) {
    visit("start_ns", &SpikeRow::start);
    visit("end_ns", &SpikeRow::end);
    visit("rank", &SpikeRow::rank);
    visit("score", &SpikeRow::score);
    visit("stack", &SpikeRow::stack);
    visit("whole_stack", &SpikeRow::whole_stack);
    Actor::columns(visit);
    visit("function", &SpikeRow::function);
    visit("leaf", &SpikeRow::leaf);
    visit("pattern", &SpikeRow::pattern);
    visit("kind", &SpikeRow::kind);
    visit("reason", &SpikeRow::reason);
    visit("mechanism", &SpikeRow::mechanism);
    visit("cpu", &SpikeRow::cpu);
    visit("cpus", &SpikeRow::cpus);
    visit("pid", &SpikeRow::pid);
    visit("tid", &SpikeRow::tid);
    visit("threads", &SpikeRow::threads);
    visit("occasions", &SpikeRow::occasions);
    visit("share", &SpikeRow::share);
    visit("usual", &SpikeRow::usual);
    visit("others_busy", &SpikeRow::others_busy);
    visit("load", &SpikeRow::load);
    visit("usual_load", &SpikeRow::usual_load);
    visit("unusual", &SpikeRow::is_unusual);
    visit("constant", &SpikeRow::is_constant);
  }
};

/// A spike lies at most this far past the end of the segment that lists it. A later one lists the rest.
inline constexpr Nanos kSpikeOverhang = kSpikeContext;

/// The time of each actor in each stack. The lists have one length.
struct Rollup {
  std::vector<uint64_t> stack, actor;
  std::vector<uint32_t> samples;
  std::vector<uint64_t> nanoseconds;

  static void columns(const auto& visit) {
    visit("stack", &Rollup::stack);
    visit("actor", &Rollup::actor);
    visit("samples", &Rollup::samples);
    visit("ns", &Rollup::nanoseconds);
  }
};

inline constexpr std::string_view kLostCause = "lost";
/// Its time is the whole segment's, and its length the waiting time that the recorder could not take.
inline constexpr std::string_view kLostWaitsCause = "lost_waits";

/// From the first to the last time in which samples were lost, or were degraded by one cause.
struct Trouble {
  std::string cause;  ///< One of those two, or the name of a `DegradationCause`.
  WallTime start, end;
  Nanos length{};

  static void columns(const auto& visit) {
    visit("cause", &Trouble::cause);
    visit("start_ns", &Trouble::start);
    visit("end_ns", &Trouble::end);
    visit("ns", &Trouble::length);
  }
};

/// The busiest core in each step of a segment. Steps start at their multiples.
struct HottestCore {
  /// In `percent`, for a step in which no core was measured; and a bit for one in which some core was not.
  static constexpr uint8_t kUnmeasured = 127;
  static constexpr uint8_t kHasLoss = 128;

  std::vector<uint8_t> percent;
  std::vector<uint16_t> cpu;

  static void columns(const auto& visit) {
    visit("percent", &HottestCore::percent);
    visit("cpu", &HottestCore::cpu);
  }
};

struct SegmentRow {
  std::string host;
  uint64_t id = 0;       ///< The same in every copy of the segment.
  uint64_t version = 0;  ///< A higher one replaces a lower.
  WallTime start, end;
  uint64_t bytes = 0;
  uint16_t cpus = 0;
  std::vector<std::string> labels;  ///< "KEY=VALUE", ascending.
  /// For how long its CPUs were sampled, on average, and their waits recorded.
  Nanos sampled{}, with_waits{};
  /// The time in each rollup whose stacks were drawn by lot.
  Nanos thinned_running{}, thinned_waiting{};
  uint32_t spikes_left_out = 0;
  std::vector<Trouble> troubles;
  Nanos hottest_step = 1s;
  Nanos clock_error{};      ///< How far the host's clock was ahead. 0 if it was not seen to be wrong.
  uint32_t never_sent = 0;  ///< The segments that the recorder has had to delete before they were sent.

  WallInterval span() const { return {start, end}; }
  /// A rollup cannot be cut, so it counts for the time that has its middle.
  bool is_centred_in(WallInterval time) const { return time.contains(start + (end - start) / 2); }

  static void columns(const auto& visit) {
    visit("host", &SegmentRow::host);
    visit("id", &SegmentRow::id);
    visit("version", &SegmentRow::version);
    visit("start_ns", &SegmentRow::start);
    visit("end_ns", &SegmentRow::end);
    visit("bytes", &SegmentRow::bytes);
    visit("cpu_count", &SegmentRow::cpus);
    visit("labels", &SegmentRow::labels);
    visit("sampled_ns", &SegmentRow::sampled);
    visit("with_waits_ns", &SegmentRow::with_waits);
    visit("thinned_running_ns", &SegmentRow::thinned_running);
    visit("thinned_waiting_ns", &SegmentRow::thinned_waiting);
    visit("spikes_left_out", &SegmentRow::spikes_left_out);
    visit("troubles", &SegmentRow::troubles);
    visit("hottest_step_ns", &SegmentRow::hottest_step);
    visit("clock_error_ns", &SegmentRow::clock_error);
    visit("never_sent", &SegmentRow::never_sent);
  }
};

struct HeatedSegment : SegmentRow {
  HottestCore hottest;

  static void columns(const auto& visit) {
    SegmentRow::columns(visit);
    visit("hottest", &HeatedSegment::hottest);
  }
};

/// What the keys of some stacks stand for.
struct StackNames {
  absl::flat_hash_map<uint64_t, std::vector<uint64_t>> stacks;
  absl::flat_hash_map<uint64_t, FlameName> names;

  uint64_t add_name(FlameName name);
  uint64_t add_stack(std::vector<uint64_t> frames);
  /// One that stands in if the name is missing.
  const FlameName& name(uint64_t key) const;
  /// From the thread on. A stack that is missing is one frame that says so.
  std::span<const uint64_t> frames(uint64_t stack) const;
};

struct Digest : HeatedSegment {
  std::vector<SpikeRow> spikes;
  std::vector<Actor> actors;  ///< Those of the rollups and of the spikes.
  Rollup running, waiting;
  StackNames names;  ///< No column: a database has them once for many segments.

  static void columns(const auto& visit) {
    HeatedSegment::columns(visit);
    visit("spikes", &Digest::spikes);
    visit("actors", &Digest::actors);
    visit("running", &Digest::running);
    visit("waiting", &Digest::waiting);
  }
};

}  // namespace corescope
