#include "cli/output/spike_report.h"

#include <fmt/format.h>

#include <set>

#include "analysis/spikes/spike_table.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// `lister` is what lists the rest.
std::string first_spikes_text(const SpikeReport& report, size_t count, const TimeStyle& style,
                              std::string_view lister) {
  if (report.spikes.empty()) return "No spikes.\n";
  count = std::min(count, report.spikes.size());
  std::string text = table_text(spike_table(report, count), style);
  if (count < report.spikes.size())
    text += fmt::format("and {} more; {} lists them\n", format_count(report.spikes.size() - count), lister);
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

}  // namespace

std::string mark_text(const WallMark& mark, const TimeStyle& style) {
  return fmt::format("{}  {}: {}", style.time_of_day(mark.time, 3),
                     mark.source == MarkSource::user ? "mark" : kMarkSourceNames[index_of(mark.source)],
                     printable(mark.text));
}

std::string spikes_text(const SpikesAnswer& answer, const TimeStyle& style) {
  return answer.title + "\n\n" + first_spikes_text(answer.report, answer.listed, style, "--top N");
}

std::string explanation_text(const ExplainAnswer& answer, const TimeStyle& style) {
  constexpr size_t kShownSpikes = 3;
  std::string text = answer.title + "\n\n";
  if (!answer.spikes.empty())
    text += first_spikes_text({answer.spikes}, kShownSpikes, style, "`corescope spikes`") + "\n";
  for (const auto& [finding, summary, next] : answer.findings) {
    text +=
        fmt::format("{:<7}  {:<14}  {}\n",
                    finding.verdict == Verdict::found ? "FOUND" : kVerdictNames[index_of(finding.verdict)],
                    finding.check, summary);
    if (!next.empty()) text += fmt::format("{:<25}Next: {}\n", "", next);
  }
  return text;
}

}  // namespace corescope
