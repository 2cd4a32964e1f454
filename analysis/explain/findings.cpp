#include "analysis/explain/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/explain/checks.h"
#include "analysis/views/caveats.h"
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

/// Means over hours explain nothing.
void narrow(const Recording& recording, Explanation& result, const std::stop_token& stop) {
  const std::vector<Spike> spikes = find_spikes(recording, result.query, 0s, stop).spikes;
  WallInterval& span = result.query.span;
  result.notes.push_back(fmt::format("the selection is longer than {}, so this is about {}",
                                     format_duration(kLongestExplained),
                                     spikes.empty() ? "its end" : "the time of its first spike"));
  if (spikes.empty()) {
    span.start = span.end - kLongestExplained;
  } else {
    span = span.clipped_to(spikes.front().span);
    span.end = std::min(span.end, span.start + kLongestExplained);
  }
}

}  // namespace

std::vector<std::string_view> check_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(kChecks, std::back_inserter(names), &Check::name);
  return names;
}

Explanation explain(const Recording& recording, const Query& query, const std::stop_token& stop) {
  Explanation result{query, query};
  if (!recording.has_times()) {
    for (const Check& check : kChecks)
      result.findings.push_back({Verdict::unknown,
                                 "The file has no times or counters, and `corescope record` has both.",
                                 "",
                                 {},
                                 check.name});
    return result;
  }
  if (query.span.length() > kLongestExplained + 10s) narrow(recording, result, stop);
  const Scene scene(recording, result.query, stop);
  result.focus = scene.focus;
  result.spikes = scene.spikes;
  for (const Check& check : kChecks) {
    if (stop.stop_requested()) break;
    result.findings.emplace_back(check.run(scene)).check = check.name;
  }
  std::ranges::stable_sort(result.findings, {}, [&scene](const Finding& finding) {
    // What names the core in focus is nearer to the cause, and steal is only evidence.
    const bool is_near =
        finding.check != "steal" &&
        std::ranges::count(finding.evidence, std::pair(std::string("cpu"), cpu_value(scene.cpu()))) != 0;
    return std::pair(finding.verdict, finding.verdict == Verdict::found && !is_near);
  });
  std::ranges::move(describe_caveats(caveats_in(recording, result.query)), std::back_inserter(result.notes));
  return result;
}

}  // namespace corescope
