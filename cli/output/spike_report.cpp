#include "cli/output/spike_report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "analysis/spikes/spike_table.h"
#include "cli/output/table_json.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

double rounded_percent(double share) { return std::round(share * 1000) / 10; }

Json cpus_json(const std::vector<CpuId>& cpus) {
  Json list = Json::array();
  std::ranges::transform(cpus, std::back_inserter(list), cpu_json);
  return list;
}

Json spike_json(const Spike& spike) {
  return {{"cpu", cpu_json(spike.cpu)},
          {"start", unix_seconds(spike.span.start)},
          {"end", unix_seconds(spike.span.end)},
          {"kind", spike.kind_name()},
          {"process", text_or_null(spike.process)},
          {"function", text_or_null(spike.function)},
          {"pattern", kSpikePatternNames[index_of(spike.pattern)]},
          {"cpus", cpus_json(spike.cpus)},
          {"pid", pid_json(spike.pid)},
          {"tid", pid_json(spike.tid)},
          {"comm", text_or_null(spike.comm)},
          {"percent", rounded_percent(spike.share)},
          {"usual", rounded_percent(spike.usual)},
          {"others_busy", spike.others_busy ? Json(rounded_percent(*spike.others_busy)) : Json()},
          {"constant", spike.is_constant},
          {"score", std::round(spike.score * 1000) / 1000},
          {"group", spike.group ? Json(*spike.group) : Json()},
          {"marks", marks_json(spike.marks)}};
}

Json group_json(const SpikeReport& report, const SpikeGroup& group) {
  const Spike& first = report.spikes[group.members.front()];
  const bool is_stall = first.pattern == SpikePattern::stall;
  return {{"count", group.members.size()},
          {"period", group.period ? Json(std::round(to_seconds(*group.period) * 1000) / 1000) : Json()},
          {"start", unix_seconds(first.span.start)},
          {"end", unix_seconds(report.spikes[group.members.back()].span.end)},
          {"pattern", kSpikePatternNames[index_of(first.pattern)]},
          {"cpus", cpus_json(cpus_of(report, group))},
          {"process", is_stall ? Json() : text_or_null(first.process)},
          {"function", is_stall ? Json() : text_or_null(first.function)}};
}

}  // namespace

Json marks_json(std::span<const WallMark> marks) {
  Json list = Json::array();
  for (const WallMark& mark : marks)
    list.push_back({{"time", unix_seconds(mark.time)},
                    {"source", kMarkSourceNames[index_of(mark.source)]},
                    {"level", mark.level},
                    {"text", mark.text}});
  return list;
}

std::string mark_text(const WallMark& mark, const TimeStyle& style) {
  return fmt::format("{}  {}: {}", style.time_of_day(mark.time, 3),
                     mark.source == MarkSource::user ? "mark" : kMarkSourceNames[index_of(mark.source)],
                     printable(mark.text));
}

std::string spikes_text(const SpikeReport& report, size_t count, const TimeStyle& style) {
  if (report.spikes.empty()) return "No spikes.\n";
  count = std::min(count, report.spikes.size());
  std::string text = table_text(spike_table(report, count), style);
  if (count < report.spikes.size())
    text += fmt::format("and {} more; --top N lists them\n", format_count(report.spikes.size() - count));
  if (!report.groups.empty()) text += "\nRepeats\n";
  for (const SpikeGroup& group : std::span(report.groups).first(std::min(count, report.groups.size())))
    text += fmt::format("  {}\n", describe_group(report, group));
  std::set<std::pair<WallTime, std::string>> marks;
  for (const Spike& spike : std::span(report.spikes).first(count)) {
    for (const WallMark& mark : spike.marks) marks.emplace(mark.time, mark_text(mark, style));
  }
  if (!marks.empty()) text += "\nLogged nearby\n";
  for (const auto& [time, line] : marks) text += fmt::format("  {}\n", line);
  return text;
}

Json spikes_json(const SpikeReport& report, size_t count, const Recording& recording) {
  Json result{{"spikes", Json::array()},
              {"groups", Json::array()},
              {"total", report.spikes.size()},
              {"wall_clock", recording.has_wall_clock()},
              {"notes", report.notes}};
  // Groups are in the order of their first spikes, so those of the listed ones come first.
  size_t groups = 0;
  for (const Spike& spike : std::span(report.spikes).first(std::min(count, report.spikes.size()))) {
    result["spikes"].push_back(spike_json(spike));
    if (spike.group) groups = std::max(groups, *spike.group + 1);
  }
  for (const SpikeGroup& group : std::span(report.groups).first(groups))
    result["groups"].push_back(group_json(report, group));
  return result;
}

std::string explanation_text(const Explanation& explanation, const TimeStyle& style) {
  constexpr size_t kShownSpikes = 3;
  std::string text;
  if (!explanation.spikes.empty()) text += spikes_text({explanation.spikes}, kShownSpikes, style) + "\n";
  if (const size_t hint = text.find("--top N"); hint != std::string::npos)
    text.replace(hint, 7, "`corescope spikes`");
  for (const Finding& finding : explanation.findings) {
    text +=
        fmt::format("{:<7}  {:<14}  {}\n",
                    finding.verdict == Verdict::found ? "FOUND" : kVerdictNames[index_of(finding.verdict)],
                    finding.check, finding.summary);
    if (!finding.next.empty()) text += fmt::format("{:<25}Next: {}\n", "", finding.next);
  }
  return text;
}

Json finding_json(const Finding& finding) {
  Table evidence{{}, {{}}};
  for (const auto& [key, value] : finding.evidence) {
    evidence.columns.push_back({key});
    evidence.rows.front().push_back(value);
  }
  return {{"check", finding.check},
          {"verdict", kVerdictNames[index_of(finding.verdict)]},
          {"summary", finding.summary},
          {"evidence", rows_json(evidence).front()},
          {"next", text_or_null(finding.next)}};
}

Json explanation_json(const Explanation& explanation, const Recording& recording) {
  constexpr size_t kListedSpikes = 5;
  Json result{{"findings", Json::array()}};
  std::ranges::transform(explanation.findings, std::back_inserter(result["findings"]), finding_json);
  result.update(span_json(explanation.query.span, recording));
  result["spikes"] = Json::array();
  for (const Spike& spike :
       std::span(explanation.spikes).first(std::min(kListedSpikes, explanation.spikes.size())))
    result["spikes"].push_back(spike_json(spike));
  result["wall_clock"] = recording.has_wall_clock();
  result["notes"] = explanation.notes;
  result.update(caveats_json(caveats_in(recording, explanation.query)));
  return result;
}

}  // namespace corescope
