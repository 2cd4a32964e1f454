#include "analysis/explain/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <set>

#include "analysis/explain/checks.h"
#include "analysis/query/sample_filter.h"
#include "analysis/reading/parallel.h"
#include "analysis/views/baseline.h"
#include "analysis/views/difference.h"
#include "analysis/waits/wait_walk.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct Check {
  std::string_view name;
  Finding (*run)(const Scene&);
};

constexpr auto kChecks = std::to_array<Check>({
    {"saturated_core", check_saturated_core},
    {"stolen_core", check_stolen_core},
    {"interrupts", check_interrupts},
    {"frequency", check_frequency},
    {"numa", check_numa},
    {"throttling", check_throttling},
    {"cache", check_cache},
    {"steal", check_steal},
    {"io", check_io},
    {"sync_writes", check_sync_writes},
    {"dying_cgroups", check_dying_cgroups},
});

constexpr Nanos kLongestExplained = 5min;

/// Reads early what the checks of a short time will need, since the search before them keeps only one core
/// busy.
class HeadStart {
 public:
  explicit HeadStart(const Inquiry& inquiry) : inquiry_(inquiry) {}

  void read_for(const Query& query) {
    // The search would read them in turn, and the checks then again, as they need more of each.
    const WallInterval near = around(inquiry_.recording, query.span);
    inquiry_.for_each_segment(near, [&](const Segment& segment) {
      inquiry_.dictionary(segment, near.end, query.shows_interpreter);
    });
    span_ = query.span;
    counters_ = std::async(std::launch::async, counters_of_selection, std::cref(inquiry_), span_);
  }

  ComparedCounters counters_of(WallInterval span) {
    return counters_.valid() && span == span_ ? counters_.get() : counters_of_selection(inquiry_, span);
  }

 private:
  const Inquiry& inquiry_;
  WallInterval span_;
  std::future<ComparedCounters> counters_;
};

size_t count_unusual_incidents(std::span<const Spike> spikes) {
  std::set<size_t> incidents;
  for (const Spike& spike : spikes) {
    if (spike.is_unusual && spike.incident) incidents.insert(*spike.incident);
  }
  return incidents.size();
}

/// Means over hours explain nothing, and nor do those over a whole recording that has an incident.
void narrow(bool is_long, Explanation& result) {
  WallInterval& span = result.query.span;
  if (result.cause) {
    span = span.clipped_to(result.cause->spike.span);
    result.is_of_first_incident = true;
  } else if (is_long) {
    const bool has_spike = !result.spikes.empty();
    span = has_spike ? span.clipped_to(result.spikes.front().span)
                     : WallInterval{span.end - kLongestExplained, span.end};
    result.notes.emplace_back(fmt::format(
        "all of the selection was searched for a cause, but it is longer than {}, so the checks are about {}",
        format_duration(kLongestExplained), has_spike ? "the time of its first spike" : "its end"));
  }
  span.end = std::min(span.end, span.start + kLongestExplained + 10s);
}

/// Steal names a CPU too, but is only evidence.
std::optional<CpuId> implicated_cpu(const FindingEvidence& evidence) {
  if (std::holds_alternative<StealEvidence>(evidence)) return std::nullopt;
  if (const auto* memcg = std::get_if<MemcgEvidence>(&evidence); memcg != nullptr && memcg->walk)
    return memcg->walk->cpu;
  return std::visit(
      [](const auto& one) -> std::optional<CpuId> {
        if constexpr (requires { one.cpu; }) return one.cpu;
        return std::nullopt;
      },
      evidence);
}

std::vector<Finding> run_checks(const Scene& scene) {
  std::vector<Finding> findings(kChecks.size());
  run_in_parallel(kChecks.size(), [&](size_t place) {
    scene.inquiry.throw_if_stopped();
    findings[place] = kChecks[place].run(scene);
    findings[place].check = kChecks[place].name;
  });
  return findings;
}

/// What was found in the whole selection is not lost by looking at its incident.
void add_background(std::vector<Finding> whole, std::vector<Finding>& findings) {
  for (size_t place = 0; place < findings.size(); ++place) {
    Finding& other = whole[place];
    const auto* steal = std::get_if<StealEvidence>(&other.evidence);
    const bool has_series = steal != nullptr && steal->series;
    // A second of steal or a busy core at another time is no fault by itself.
    if (other.verdict != Verdict::found || (findings[place].verdict == Verdict::found && !has_series) ||
        (steal != nullptr && !has_series) || std::holds_alternative<SaturationEvidence>(other.evidence))
      continue;
    other.is_background = other.is_elsewhere = !has_series;
    if (!has_series) other.summary.text += ", outside the incident";
    findings[place] = std::move(other);
  }
}

/// A thief or a quota may be at work all the time, and so make no spike.
std::optional<Cause> cause_from(const Inquiry& inquiry, Query query, const Finding& finding) {
  if (finding.verdict != Verdict::found || (finding.is_background && !query.chooses_threads()))
    return std::nullopt;
  const auto* theft = std::get_if<TheftEvidence>(&finding.evidence);
  const auto* throttling = std::get_if<ThrottlingEvidence>(&finding.evidence);
  if (theft == nullptr && throttling == nullptr) return std::nullopt;
  constexpr double kLeastThrottledShare = 0.1;
  const double share = std::min(1.0, finding.seconds.value_or(0) / to_seconds(query.span.length()));
  constexpr double kLeastStolenSeconds = 0.05;
  if (theft != nullptr ? theft->intruder_seconds < kLeastStolenSeconds ||
                             (!selects_thread(query, theft->owner) && !selects_thread(query, theft->intruder))
                       : share < kLeastThrottledShare)
    return std::nullopt;
  query = restricted_by(query, filter_set({Filter::event}));
  if (theft != nullptr) {
    std::tie(query.tids, query.cpus) = std::pair(std::vector{theft->intruder.tid}, std::vector{theft->cpu});
  } else {
    query.cgroups = {throttling->cgroup};
  }
  std::optional<Spike> spike = portray_selection(inquiry, query);
  if (!spike) return std::nullopt;
  Cause cause{.spike = std::move(*spike), .is_from_finding = true};
  if (theft != nullptr) {
    cause.spike.seconds = theft->intruder_seconds;
    cause.victim = {theft->owner, WaitReason::runnable, theft->wait ? to_seconds(*theft->wait) : 0};
  } else {
    cause.spike.pattern = SpikePattern::quiet;
    cause.spike.reason = WaitReason::throttled;
    cause.spike.share = share;
  }
  return cause;
}

/// A trace of the scheduler tells who waited, also where no waits were recorded.
void add_owner_as_victim(const Finding& finding, Cause& cause) {
  const auto* theft = std::get_if<TheftEvidence>(&finding.evidence);
  if (theft != nullptr && theft->wait && !cause.victim && theft->intruder.tid == cause.spike.tid)
    cause.victim = {theft->owner, WaitReason::runnable, to_seconds(*theft->wait)};
}

NextStep step_after(const Cause& cause, const Inquiry& inquiry, const std::string& event) {
  const Spike& spike = cause.spike;
  Query query{spike.span, event};
  if (event.empty() || (spike.process.empty() && spike.pattern != SpikePattern::stall))
    return {{"What ran is unknown", Remedy::record_stacks}};
  if (spike.pattern == SpikePattern::stall) {
    query.cpus = spike.cpus;
    return {{}, FurtherLook{FurtherLook::View::replay, query, "shows those CPUs turn by turn"}};
  }
  if (spike.traits.is_one_process) {
    query.pids = {spike.pid};
  } else if (spike.mechanism != Mechanism::short_processes) {
    query.comms = {spike.process};
  }
  if (!spike.is_waiting()) {
    const bool is_storm = spike.mechanism == Mechanism::short_processes;
    return {{},
            FurtherLook{FurtherLook::View::stacks, query,
                        is_storm ? "shows all that ran then" : "shows all of its stacks"}};
  }
  if (const auto lack = lack_of_waits(inquiry.recording, spike.span)) return {*lack};
  // `waits` judges each wait by itself, and so passes over many short ones and a sleep.
  if (cause.wait && cause.wait->verdict == WaitVerdict::unusual)
    return {{}, FurtherLook{FurtherLook::View::waits, query, "shows each wait with its waker"}};
  query.state = ThreadState::waiting;
  // The idle threads of its process would outweigh one that is stuck.
  if (spike.threads == 1 && spike.tid > 0) query.tids = {spike.tid};
  return {{}, FurtherLook{FurtherLook::View::stacks, query, "shows all of its waits"}};
}

std::optional<Spike> bystander_among(std::span<const Spike> survey, const Query& query,
                                     const Query& of_everyone) {
  const auto constant = std::ranges::find_if(survey, [&](const Spike& spike) {
    return spike.is_constant && spike.is_of_load() && !spike.process.empty() &&
           is_within(spike, query.span) && query.has_cpu(spike.cpu) && selects_thread(query, spike.thread());
  });
  if (const auto other = cause_among(survey, of_everyone)) return other->spike;
  return constant == survey.end() ? std::nullopt : std::optional(*constant);
}

Note blindness_in(const Scene& scene, const SpikeReport& survey) {
  if (survey.searched == 0ns)
    return survey.notes.empty() ? Note("nothing was recorded then") : survey.notes.front();
  if (scene.query.event.empty())
    return scene.query.chooses_threads()
               ? Note("counters do not tell one thread from another", Remedy::record_stacks)
               : Note();
  if (sampled_time({scene.inquiry, scene.query}) == 0ns)
    return {"nothing was sampled then", Remedy::list_recorded_times};
  const bool has_any = std::ranges::any_of(scene.cores, [](const auto& entry) {
    return entry.second.sum.selected.matching + entry.second.sum.usual.matching != 0;
  });
  return scene.query.filters_samples() && !has_any
             ? Note("no sample of that time or near it matches the selection")
             : Note();
}

}  // namespace

std::vector<std::string_view> check_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(kChecks, std::back_inserter(names), &Check::name);
  return names;
}

Nanos explained_context(size_t cpus) {
  return std::clamp<Nanos>(30s * 96 / std::max<int64_t>(1, static_cast<int64_t>(cpus)), 30s, kSpikeContext);
}

Explanation explain(const Inquiry& inquiry, const Query& query) {
  Explanation result{query};
  if (!inquiry.recording.has_times()) {
    result.blindness = {"the file has no times", Remedy::record_with_ours};
    for (const Check& check : kChecks)
      result.findings.push_back({Verdict::unknown,
                                 {"The file has no times or counters", Remedy::record_with_ours},
                                 {},
                                 {},
                                 check.name});
    return result;
  }
  const bool is_long = query.span.length() > kLongestExplained + 10s;
  const Nanos context = is_long ? 0s : explained_context(inquiry.recording.cpus().size());
  HeadStart head_start(inquiry);
  if (!is_long) head_start.read_for(query);
  // A neighbour may have done it, so the cause is sought among all threads.
  const Query of_everyone = of_all_threads(query);
  SpikeReport survey = survey_spikes(inquiry, of_everyone, context);
  const SpikeReport outline{.notes = survey.notes, .searched = survey.searched};
  result.searched = survey.searched;
  result.has_waits = has_waits(inquiry.recording, query.span);
  result.cause = cause_among(survey.spikes, query);
  if (!result.cause) result.bystander = bystander_among(survey.spikes, query, of_everyone);
  const std::vector<Spike> of_host = query.chooses_threads()
                                         ? std::vector<Spike>()
                                         : narrowed_to(std::move(survey), inquiry, of_everyone).spikes;
  result.spikes = query.filters_threads() ? find_spikes(inquiry, query, context).spikes : of_host;
  // The checks see the load of a hidden process, and so must know what is usual for it.
  const auto scene_of = [&](const Query& part) {
    ComparedCounters counters = head_start.counters_of(part.span);
    return query.chooses_threads()
               ? Scene(inquiry, part, result.spikes, result.cause, std::move(counters))
               : Scene(inquiry, of_all_threads(part), of_host, result.cause, std::move(counters));
  };
  result.incidents = count_unusual_incidents(result.spikes);
  if (is_long || query.span == inquiry.recording.span()) narrow(is_long, result);

  const Scene scene = scene_of(result.query);
  result.findings = run_checks(scene);
  if (!is_long && result.query != query) add_background(run_checks(scene_of(query)), result.findings);
  // Of those that tell no time, what names the core in focus is nearer to the cause.
  std::ranges::stable_sort(result.findings, {}, [&scene](const Finding& finding) {
    const bool is_found = finding.verdict == Verdict::found;
    return std::tuple(finding.verdict, is_found && finding.is_background,
                      is_found ? -finding.seconds.value_or(0) : 0,
                      is_found && implicated_cpu(finding.evidence) != scene.cpu());
  });
  for (const Finding& finding : result.findings) {
    if (!result.cause) result.cause = cause_from(inquiry, result.query, finding);
    if (result.cause) add_owner_as_victim(finding, *result.cause);
  }
  if (result.cause &&
      hides_thread(query, result.cause->spike.pid, result.cause->spike.comm, result.cause->spike.process))
    result.bystander = std::exchange(result.cause, std::nullopt).value_or(Cause()).spike;
  if (!result.cause) result.blindness = blindness_in(scene, outline);
  if (result.cause) {
    follow_waits(inquiry, query, *result.cause);
    result.next = step_after(*result.cause, inquiry, query.event);
  }
  return result;
}

}  // namespace corescope
