// What a fleet's questions need of the place that holds it. A store only picks rows and adds them up.
// Whatever judges a name does so before, and hands it keys.
#pragma once

#include "fleet/digests/digest_file.h"
#include "fleet/rows/labels.h"

namespace corescope {

/// All the time that a store has of a host.
struct HostRow {
  std::string host;
  WallTime first, last;  ///< Equal if it has none.
  Nanos longest_segment{};
  // These are of its last segment.
  std::vector<std::string> labels;
  uint16_t cpus = 0;
  Nanos clock_error{};
  uint32_t never_sent = 0;
  std::string problem;  ///< Why some or all of it cannot be read. No column.

  WallInterval span() const { return {first, last}; }

  static void columns(const auto& visit) {
    visit("host", &HostRow::host);
    visit("min(start_ns)", &HostRow::first);
    visit("max(end_ns)", &HostRow::last);
    visit("max(end_ns - start_ns)", &HostRow::longest_segment);
    visit("argMax(labels, end_ns)", &HostRow::labels);
    visit("argMax(cpu_count, end_ns)", &HostRow::cpus);
    visit("argMax(clock_error_ns, end_ns)", &HostRow::clock_error);
    visit("max(never_sent)", &HostRow::never_sent);
  }
};

uint64_t key_of_host(std::string_view host);
/// `*` in a pattern stands for any text. With no pattern, all match.
bool matches_host(std::span<const std::string> patterns, const std::string& host);

/// Some segments of a fleet.
struct Slice {
  WallInterval span;
  std::vector<std::string> hosts;  ///< Ascending, and all from `FleetStore::hosts`.
  LabelChoice labels;
  Nanos longest_segment{};
};

struct SpikeChoice {
  std::optional<KeySet> actors, whole_stacks;
  std::optional<uint64_t> stack;
  std::vector<CpuId> cpus;  ///< Ascending. Any if empty.
  uint8_t lowest_rank = kOrdinarySpike;
};

struct HostSpike : SpikeRow {
  std::string host;
};

/// The chosen spikes that have one key.
struct SpikingStack {
  uint64_t stack = 0;
  uint64_t spikes = 0;
  uint64_t notable = 0;
  uint64_t hosts = 0;
  WallTime first, last;
  uint8_t rank = kOrdinarySpike;
  double score = 0;
  std::string process, function;

  static void columns(const auto& visit) {
    visit("spikes.stack", &SpikingStack::stack);
    visit("count()", &SpikingStack::spikes);
    visit("countIf(spikes.rank <= 1)", &SpikingStack::notable);
    visit("uniqExact(host_key)", &SpikingStack::hosts);
    visit("min(spikes.start_ns)", &SpikingStack::first);
    visit("max(spikes.end_ns)", &SpikingStack::last);
    visit("min(spikes.rank)", &SpikingStack::rank);
    visit("max(spikes.score)", &SpikingStack::score);
    visit("min(spikes.process)", &SpikingStack::process);
    visit("min(spikes.function)", &SpikingStack::function);
  }
};

/// How segments are dealt into the parts whose spread tells a change from chance.
enum class Parting : uint8_t { none, by_segment, by_host, by_host_group };
inline constexpr uint64_t kMostFleetParts = 16;
uint64_t part_of(Parting parting, const SegmentRow& segment);

struct SumChoice {
  ThreadState state = ThreadState::running;  ///< Not both.
  std::optional<KeySet> actors, stacks;
  Parting parting = Parting::none;
  bool wants_stacks = true;
  bool wants_actors = true;
};

struct KeyedSum {
  uint64_t group = 0;
  uint64_t key = 0;
  FlameValue value;
};

struct RollupSums {
  std::vector<KeyedSum> stacks;  ///< By part and stack.
  std::vector<KeyedSum> actors;  ///< By the key of the host, and actor.
};

/// It shows the fleet as it was when it was first asked, or later. Any thread may use it.
class FleetStore {
 public:
  virtual ~FleetStore() = default;

  /// By name. The other calls know only hosts that this one has given.
  virtual std::vector<HostRow> hosts(std::span<const std::string> patterns) = 0;
  /// Those that overlap the slice's time.
  virtual std::vector<HeatedSegment> segments(const Slice& slice, bool with_heat) = 0;
  /// Each once. These two may give more than the slice has.
  virtual std::vector<Actor> actors(const Slice& slice) = 0;
  virtual KeySet whole_stacks_of_spikes(const Slice& slice) = 0;

  /// The first by rank, then by score.
  virtual std::vector<HostSpike> spikes(const Slice& slice, const SpikeChoice& choice, size_t count) = 0;
  virtual std::vector<SpikingStack> spiking_stacks(const Slice& slice, const SpikeChoice& choice) = 0;
  /// Of the segments whose middle lies in the slice's time.
  virtual RollupSums sums(const Slice& slice, const SumChoice& choice) = 0;
  /// Of keys that this store has given for the slice.
  virtual StackNames names(const Slice& slice, const KeySet& stacks) = 0;

  /// At least the segments of the host that overlap `span`. Empty if there are none.
  virtual std::optional<Recording> open_host(const HostRow& host, WallInterval span,
                                             const NoteSink& warn) = 0;
};

/// The segments that may list a spike in the slice's time.
inline Slice with_overhang(Slice slice) {
  slice.span.start -= kSpikeOverhang;
  return slice;
}

}  // namespace corescope
