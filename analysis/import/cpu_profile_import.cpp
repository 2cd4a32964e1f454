#include <cmath>

#include "analysis/import/readers.h"
#include "analysis/import/whole_profile.h"
#include "formats/import/cpu_profile.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// V8 samples its thread by the wall clock, whether or not it is on a CPU, so this is no cpu-clock.
constexpr const char* kV8Event = "v8-clock";
constexpr const char* kV8Thread = "JavaScript";

/// Puts the stacks of a profile's nodes into the dictionary of one segment.
class NodeNames {
 public:
  NodeNames(const std::vector<CpuProfileNode>& nodes, ExpansionBudget& budget)
      : nodes_(nodes), budget_(budget), thread_(builder.intern_thread({-1, -1, kV8Thread, kV8Thread, {}})) {}

  /// With no time and no weight. A node that is not there has an empty stack that is marked as cut.
  Sample sample_of(uint32_t node) {
    const bool is_known = node != CpuProfile::kUnknownNode;
    const auto [stack, added] = stacks_.try_emplace(node);
    if (added)
      stack->second = is_known ? stack_of(node) : builder.intern_stack({}, StackEnd::bad_frame, hint_);
    const bool is_idle = is_known && is_pseudo(nodes_[node], "(idle)");
    return {{}, 0, thread_, stack->second, is_idle ? SampleKind::idle : SampleKind::user};
  }

  DictionaryBuilder builder;

 private:
  static bool is_pseudo(const CpuProfileNode& node, std::string_view name) {
    return node.function == name && node.url.empty();
  }

  StackId stack_of(size_t leaf) {
    frames_.clear();
    for (std::optional<size_t> node = leaf; node; node = nodes_[*node].caller) {
      if (nodes_[*node].caller || !is_pseudo(nodes_[*node], "(root)")) frames_.push_back(frame_of(*node));
    }
    budget_.spend_on_stack(frames_.size());
    return builder.intern_stack(frames_, StackEnd::unverified, hint_);
  }

  FrameId frame_of(size_t position) {
    const auto [frame, added] = node_frames_.try_emplace(position);
    if (!added) return frame->second;
    const CpuProfileNode& node = nodes_[position];
    budget_.spend_on_text(node.function.size() + node.url.size());
    std::string name = node.function.empty() ? "(anonymous)" : node.function;
    // Views join functions of one name, and a program has hundreds with none.
    constexpr size_t kLongestFileName = 80;
    if (node.function.empty() && node.line)
      name += fmt::format(" {}:{}", base_name(node.url).substr(0, kLongestFileName), *node.line);
    const std::string_view scheme = "file://";
    const ModuleId module =
        builder.intern_module({node.url.empty() ? ModuleKind::other : ModuleKind::jit,
                               node.url.substr(node.url.starts_with(scheme) ? scheme.size() : 0), ""});
    return frame->second = builder.intern_frame(builder.intern_function(module, 0, name), 0);
  }

  const std::vector<CpuProfileNode>& nodes_;
  ExpansionBudget& budget_;
  ThreadId thread_;
  StackHint hint_;
  std::vector<FrameId> frames_;
  absl::flat_hash_map<size_t, FrameId> node_frames_;
  absl::flat_hash_map<uint32_t, StackId> stacks_;
};

class CpuProfileImport {
 public:
  CpuProfileImport(const CpuProfile& profile, ExpansionBudget budget, SegmentAssembler& out,
                   const NoteSink& warn)
      : profile_(profile),
        budget_(budget),
        out_(out),
        warn_(warn),
        names_(std::in_place, profile.nodes, budget_) {}

  void run() {
    const size_t samples = profile_.samples.size();
    const auto unknown = std::ranges::count(profile_.samples, CpuProfile::kUnknownNode);
    if (unknown != 0) warn_(fmt::format("the stack of {} is missing", counted(unknown, "sample")));
    const std::vector<Tick> ticks = timed_ticks();
    if (ticks.empty()) {
      store_counts();
    } else {
      store_ticks(ticks);
    }
    if (samples != 0 && ticks.empty() && !profile_.time_deltas.empty()) {
      warn_(fmt::format("it has {} for {}, so no time is used", counted(profile_.time_deltas.size(), "time"),
                        counted(samples, "sample")));
    }
    out_.finish(names_->builder);
  }

 private:
  struct Tick {
    MonoTime time;
    uint32_t node = 0;
  };

  /// Nothing for what is no number, or is outside the range of times.
  static std::optional<Nanos> from_microseconds(std::optional<double> count) {
    if (!count || !(std::abs(*count) < 1e6 * to_seconds(kMaxTime))) return std::nullopt;
    // Apart, since a double cannot hold Unix time in nanoseconds.
    const double whole = std::floor(*count);
    return (static_cast<int64_t>(whole) * 1us) + Nanos(std::llround((*count - whole) * 1000));
  }

  /// The median step, which is V8's sampling interval and a little more.
  Nanos usual_step() const {
    std::vector<double> steps;
    std::ranges::copy_if(profile_.time_deltas, std::back_inserter(steps),
                         [](double microseconds) { return microseconds >= 1 && microseconds <= 60e6; });
    if (steps.empty()) return 1ms;
    const auto median = steps.begin() + ((std::ssize(steps) - 1) / 2);
    std::ranges::nth_element(steps, median);
    return from_microseconds(*median).value();
  }

  /// A step longer than this is no late sample: nothing was sampled then, or the number is wrong.
  Nanos longest_step() const { return std::max<Nanos>(1s, 10 * period_); }

  /// In time order; none unless every sample has a time.
  std::vector<Tick> timed_ticks() {
    if (profile_.time_deltas.size() < profile_.samples.size()) return {};
    period_ = usual_step();
    const std::optional<Nanos> stated_start = from_microseconds(profile_.start_time);
    const bool has_start = stated_start && *stated_start >= 0ns;
    if (profile_.start_time && !has_start) warn_("its start time is impossible, so times count from 0");
    const Nanos start = has_start ? *stated_start : 0ns;
    const Nanos end = has_start ? from_microseconds(profile_.end_time).value_or(0ns) : 0ns;
    const Interval<Nanos> stated{start, end > start ? end + longest_step() : kMaxTime};
    if (start >= kEarliestUnixTime) out_.clock = ClockPair{};

    std::vector<Tick> ticks;
    ticks.reserve(profile_.samples.size());
    uint64_t wild = 0;
    Nanos time = start;
    for (const uint32_t node : profile_.samples) {
      const std::optional<Nanos> step = from_microseconds(profile_.time_deltas[ticks.size()]);
      // Steps add up, so a wild one would move all later samples. Short steps back are common.
      const bool is_sound = step && (std::chrono::abs(*step) <= longest_step() ||
                                     (std::chrono::abs(*step) <= 24h && stated.contains(time + *step)));
      wild += is_sound ? 0 : 1;
      time = std::clamp(time + (is_sound ? *step : period_), 0ns, kMaxTime);
      ticks.push_back({MonoTime(time), node});
    }
    if (wild != 0) {
      warn_(fmt::format("the usual {} stands in for {} between samples, so later times may be off",
                        format_duration(period_), counted(wild, "impossible step")));
    }
    std::ranges::stable_sort(ticks, {}, &Tick::time);
    return ticks;
  }

  /// A sample weighs the time until the next, as in Chrome's own tools.
  void store_ticks(const std::vector<Tick>& ticks) {
    // On a busy host V8's steps stretch, so load goes by weights.
    const EventId event = out_.intern_event({.name = kV8Event,
                                             .period = period_,
                                             .is_clock = true,
                                             .busy_rates = {{kUnknownCpu, Nanos(1s).count()}}});
    for (size_t position = 0; position < ticks.size(); ++position) {
      const MonoTime time = ticks[position].time;
      const Nanos step = position + 1 < ticks.size() ? ticks[position + 1].time - time : period_;
      const bool is_hole = step > longest_step();
      if (is_hole) out_.add_gap({kUnknownCpu, GapReason::paused, {time + period_, time + step}});
      store(event, ticks[position].node, time, static_cast<uint64_t>((is_hole ? period_ : step).count()));
    }
  }

  void store_counts() {
    out_.has_times = false;
    const EventId event = out_.intern_event({.name = "samples", .is_counted = true});
    std::map<uint32_t, uint64_t> counts;
    for (const uint32_t node : profile_.samples) ++counts[node];
    // The nodes have counts of their own, which outlast a cut in the list of samples.
    const bool has_hits =
        std::ranges::any_of(profile_.nodes, [](const auto& node) { return node.hits != 0; });
    if (has_hits && (counts.empty() || (profile_.is_cut && profile_.time_deltas.empty()))) {
      counts.clear();
      for (const CpuProfileNode& node : profile_.nodes) counts.emplace(counts.size(), node.hits);
    }
    uint64_t room = kMaxImportedAmount;
    for (const auto& [node, count] : counts) {
      if (count > room)
        throw MalformedData("its counts pass the limit of 2^60; check that it is not damaged");
      room -= count;
      if (count != 0) store(event, node, {}, count);
    }
  }

  void store(EventId event, uint32_t node, MonoTime time, uint64_t weight) {
    Sample sample = names_->sample_of(node);
    sample.time = time;
    sample.weight = weight;
    out_.add(kUnknownCpu, event, sample);
    if (!out_.is_full(names_->builder)) return;
    out_.flush(names_->builder);
    names_.emplace(profile_.nodes, budget_);
  }

  const CpuProfile& profile_;
  ExpansionBudget budget_;
  SegmentAssembler& out_;
  const NoteSink& warn_;
  std::optional<NodeNames> names_;
  Nanos period_{};
};

}  // namespace

void import_cpu_profile(InputStream& input, SegmentAssembler& out, const NoteSink& warn) {
  const std::string bytes = read_whole_profile(input);
  const CpuProfile profile = parse_cpu_profile(bytes);
  if (profile.is_cut && input.damage().empty()) warn("it is cut or damaged; all before that is kept");
  CpuProfileImport(profile, ExpansionBudget(input.stored_bytes(), bytes.size()), out, warn).run();
}

}  // namespace corescope
