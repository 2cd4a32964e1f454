#include "analysis/spikes/surprise.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "analysis/spikes/programs.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// A spike is like the others of its habit that have at least this part of its size.
constexpr double kLikePart = 0.4;

/// Its length, times how many threads it took. Each further thread counts for less.
double size_of(const Spike& spike) {
  const double length = to_seconds(spike.span.length());
  const double threads = spike.seconds / std::max(length, 1e-9);
  return length * (threads > 1 ? std::sqrt(threads) : threads);
}

/// Those that asked it for something. The next stage of a pipeline is none.
bool has_clients(const Spike& spike) {
  return std::ranges::any_of(spike.held_up, [](const HeldUp& one) {
    return one.reason != WaitReason::runnable && one.reason != WaitReason::pipe;
  });
}

/// An idle CPU that is held up holds up nothing else.
bool is_idle_stall(const Spike& spike) {
  return spike.pattern == SpikePattern::stall && spike.comm.empty() && spike.cpus.size() == 1;
}

bool is_routine(const Spike& spike) {
  const bool is_hindered = spike.mechanism == Mechanism::reclaim || spike.mechanism == Mechanism::compaction;
  const bool is_awaited = spike.is_waiting() && has_clients(spike);
  // On a busy host every thread queues for a CPU now and then. It is starved if it does little else.
  const bool only_shares_cpus = spike.reason == WaitReason::runnable && spike.share < 0.6;
  return (spike.traits.is_routine && !is_hindered && !is_awaited) || is_idle_stall(spike) || only_shares_cpus;
}

/// How much a second of it counts. A service that does what it never does counts in full.
double weight_of(const Spike& spike) {
  double weight = 1;
  if (spike.pattern == SpikePattern::stall || spike.process.empty()) {
    weight = 1 - (0.5 * spike.others_busy.value_or(0));
  } else if (spike.traits.is_lull || spike.is_in_queue()) {
    weight = 0.3;
  } else if (!spike.traits.is_resident) {
    weight = 0.4;
  } else if (!spike.traits.is_new_code) {
    weight = 0.5;
  }
  return weight * (has_clients(spike) ? 2 : 1) * (is_routine(spike) ? 0.2 : 1);
}

/// Spikes that begin within `bout` of the first are one occasion.
size_t occasions_among(const std::multiset<WallTime>& starts, Nanos bout, size_t most) {
  size_t occasions = 0;
  for (auto start = starts.begin(); start != starts.end() && occasions < most;
       start = starts.upper_bound(*start + bout))
    ++occasions;
  return occasions;
}

class SurpriseJudge {
 public:
  explicit SurpriseJudge(WallInterval looked_at)
      : looked_at_(looked_at), bout_(std::clamp<Nanos>(looked_at.length() / 4, 1s, 30s)) {}

  /// Those of one habit. Returns the largest, if it came only once.
  const Spike* judge_habit(std::vector<Spike*>& spikes) const {
    // Beyond this, the number of spikes tells enough.
    constexpr size_t kMostCounted = 64;
    std::ranges::stable_sort(spikes, std::greater(), [](const Spike* spike) { return size_of(*spike); });
    std::multiset<WallTime> starts;
    Nanos time{};
    auto next = spikes.begin();
    for (Spike* spike : spikes) {
      for (; next != spikes.end() && size_of(**next) >= kLikePart * size_of(*spike); ++next) {
        starts.insert((*next)->span.start);
        time += (*next)->span.length();
      }
      spike->occasions = occasions_among(starts, bout_, kMostCounted);
      if (spike->occasions == kMostCounted) spike->occasions = starts.size();
      // Load swells by itself, but not in code that is new.
      if (!spike->traits.is_new_code || spike->is_waiting())
        spike->occasions += spike->traits.faint_likes / 2;
      judge(*spike, ratio(time, looked_at_.length()));
    }
    return spikes.front()->is_unusual ? spikes.front() : nullptr;
  }

 private:
  /// The longer the search, the larger the spikes that chance alone brings.
  double least_size(const Spike& spike) const {
    const double for_length = std::clamp(std::log2(ratio(looked_at_.length(), 1min)) / 2, 1.0, 2.5);
    return for_length * (spike.is_waiting() ? 0.15 : 0.095) * (is_half_known(spike) ? 5 : 1);
  }

  /// What was under way when the search begins may have gone on for long. The recorder reads a program's
  /// files when it first meets that program, which is part of watching and not of what is watched.
  bool is_half_known(const Spike& spike) const {
    return spike.span.start < looked_at_.start + 500ms || spike.process.starts_with("corescope");
  }

  void judge(Spike& spike, double part_of_time) const {
    const size_t most_occasions = looked_at_.length() > 6h ? 3 : 1;
    const double size = size_of(spike);
    spike.is_constant = ratio(spike.span.length(), looked_at_.length()) > 0.9;
    spike.score =
        size * weight_of(spike) * (is_half_known(spike) ? 0.3 : 1) / static_cast<double>(spike.occasions);
    if (spike.is_constant || is_routine(spike) || size < least_size(spike)) return;
    spike.is_unusual = spike.occasions <= most_occasions;
    const bool is_seldom = spike.occasions <= 2 || (size >= 0.4 && part_of_time <= 0.03);
    const bool is_a_services_stall = spike.traits.is_resident && spike.traits.is_new_code && size >= 0.2 &&
                                     (has_clients(spike) || is_seldom) && part_of_time <= 0.3;
    spike.may_be_cause = spike.is_unusual || is_a_services_stall;
  }

  WallInterval looked_at_;
  Nanos bout_;
};

/// A program that does something new again and again does nothing unusual by that. Nor does one more job on a
/// host that has new jobs all the time.
void discount_the_restless(std::span<Spike> spikes, std::span<const Spike* const> once, Nanos looked_at) {
  const auto actor = [](const Spike& spike) {
    return std::tuple(spike.traits.is_resident ? without_digits(spike.process) : "", spike.cgroup,
                      spike.is_waiting());
  };
  std::map<decltype(actor(Spike())), std::vector<double>> sizes;
  for (const Spike* spike : once) sizes[actor(*spike)].push_back(size_of(*spike));
  const auto most = static_cast<ptrdiff_t>(4 + (looked_at / 10min));
  for (Spike& spike : spikes) {
    if (!spike.is_unusual || has_clients(spike)) continue;
    const ptrdiff_t likes = std::ranges::count_if(
        sizes[actor(spike)], [own = size_of(spike)](double size) { return size >= kLikePart * own; });
    if (likes <= most) continue;
    spike.is_unusual = spike.may_be_cause = false;
    spike.is_one_of_many = true;
    spike.score /= static_cast<double>(likes);
  }
}

/// Some may have been missed, so pauses of several periods agree with it too.
std::optional<Nanos> period_of(const std::vector<WallTime>& starts) {
  std::vector<Nanos> pauses;
  for (size_t place = 1; place < starts.size(); ++place) {
    if (const Nanos pause = starts[place] - starts[place - 1]; pause > 100ms) pauses.push_back(pause);
  }
  if (pauses.size() < 2) return std::nullopt;
  std::ranges::sort(pauses);
  const Nanos guess = pauses[(pauses.size() - 1) / 2];
  Nanos sum{};
  int64_t periods = 0;
  size_t agreeing = 0;
  for (const Nanos pause : pauses) {
    const double times = ratio(pause, guess);
    if (times < 0.5 || std::abs(times - std::round(times)) > 0.1) continue;
    sum += pause;
    periods += std::llround(times);
    ++agreeing;
  }
  return agreeing * 4 >= pauses.size() * 3 ? std::optional(sum / periods) : std::nullopt;
}

}  // namespace

std::string habit_of(const Spike& spike) {
  // What a stall or a softirq finds running is chance, and what has no name is known only by its place.
  if (spike.pattern == SpikePattern::stall || spike.process.empty())
    return fmt::format("{}\n{}", spike.is_of_load() ? 0 : index_of(spike.pattern),
                       format_cpu_list(spike.cpus));
  if (spike.kind == SampleKind::softirq) return "softirq";
  if (spike.mechanism == Mechanism::short_processes) return "short processes\n" + spike.cgroup;
  // A job runs for its own sake, whichever function it is in. An interpreter's name says nothing of its job.
  const bool goes_by_function = spike.traits.is_resident
                                    ? spike.traits.is_new_code && spike.mechanism != Mechanism::collector
                                    : spike.traits.is_of_language;
  const bool goes_by_mechanism = spike.mechanism == Mechanism::collector ||
                                 spike.mechanism == Mechanism::reclaim ||
                                 spike.mechanism == Mechanism::compaction;
  return fmt::format(
      "{}\n{}\n{}\n{}\n{}", without_digits(spike.process), spike.traits.is_resident ? spike.cgroup : "",
      spike.is_in_queue() ? kWaitReasonNames[index_of(spike.reason)] : (spike.is_waiting() ? "waits" : ""),
      goes_by_function ? spike.function : "", goes_by_mechanism ? index_of(spike.mechanism) : 0);
}

void judge_surprise(std::vector<Spike>& spikes, WallInterval looked_at) {
  std::map<std::string, std::vector<Spike*>> habits;
  for (Spike& spike : spikes) habits[habit_of(spike)].push_back(&spike);
  const SurpriseJudge judge(looked_at);
  std::vector<const Spike*> once;
  for (auto& [habit, members] : habits) {
    if (const Spike* spike = judge.judge_habit(members)) once.push_back(spike);
  }
  discount_the_restless(spikes, once, looked_at.length());
}

std::vector<SpikeGroup> group_repeats(std::vector<Spike>& spikes) {
  std::map<std::pair<std::string, bool>, std::vector<size_t>> alike;
  for (size_t place = 0; place < spikes.size(); ++place)
    alike[{habit_of(spikes[place]), spikes[place].is_unusual}].push_back(place);
  std::vector<SpikeGroup> groups;
  for (auto& [key, members] : alike) {
    if (members.size() >= 3) groups.push_back({std::move(members), {}});
  }
  std::ranges::sort(groups, {}, [](const SpikeGroup& one) { return one.members.front(); });
  for (size_t number = 0; number < groups.size(); ++number) {
    SpikeGroup& group = groups[number];
    std::ranges::stable_sort(group.members, {}, [&](size_t place) { return spikes[place].span.start; });
    std::vector<WallTime> starts;
    std::map<std::string_view, size_t> functions;
    for (const size_t place : group.members) {
      spikes[place].group = number;
      starts.push_back(spikes[place].span.start);
      if (2 * ++functions[spikes[place].function] > group.members.size())
        group.function = spikes[place].function;
    }
    group.period = period_of(starts);
  }
  return groups;
}

}  // namespace corescope
