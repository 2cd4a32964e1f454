#include "analysis/explain/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/explain/checks.h"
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
void narrow(const Inquiry& inquiry, Explanation& result) {
  const std::vector<Spike> spikes = find_spikes(inquiry, result.query, 0s).spikes;
  WallInterval& span = result.query.span;
  result.notes.emplace_back(fmt::format("the selection is longer than {}, so this is about {}",
                                        format_duration(kLongestExplained),
                                        spikes.empty() ? "its end" : "the time of its first spike"));
  if (spikes.empty()) {
    span.start = span.end - kLongestExplained;
  } else {
    span = span.clipped_to(spikes.front().span);
    span.end = std::min(span.end, span.start + kLongestExplained);
  }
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

}  // namespace

std::vector<std::string_view> check_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(kChecks, std::back_inserter(names), &Check::name);
  return names;
}

Explanation explain(const Inquiry& inquiry, const Query& query) {
  Explanation result{query, query};
  if (!inquiry.recording.has_times()) {
    for (const Check& check : kChecks)
      result.findings.push_back({Verdict::unknown,
                                 {"The file has no times or counters", Remedy::record_with_ours},
                                 {},
                                 {},
                                 check.name});
    return result;
  }
  if (query.span.length() > kLongestExplained + 10s) narrow(inquiry, result);
  const Scene scene(inquiry, result.query);
  result.focus = scene.focus;
  result.spikes = scene.spikes;
  for (const Check& check : kChecks) {
    inquiry.throw_if_stopped();
    result.findings.emplace_back(check.run(scene)).check = check.name;
  }
  // What names the core in focus is nearer to the cause.
  std::ranges::stable_sort(result.findings, {}, [&scene](const Finding& finding) {
    const bool is_near = implicated_cpu(finding.evidence) == scene.cpu();
    return std::pair(finding.verdict, finding.verdict == Verdict::found && !is_near);
  });
  return result;
}

}  // namespace corescope
