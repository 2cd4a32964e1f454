#include "cli/output/info_report.h"

#include <fmt/ranges.h>

#include <numeric>
#include <ranges>
#include <set>

#include "answers/words/caveat_words.h"
#include "answers/words/recording_words.h"
#include "answers/words/stack_fault_words.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr size_t kListedRows = 12;

template <size_t kNames>
std::string shares_text(const std::array<std::string_view, kNames>& names, std::span<const uint64_t> counts) {
  const uint64_t total = std::accumulate(counts.begin(), counts.end(), uint64_t{0});
  std::vector<std::string> parts;
  for (size_t position = 0; position < kNames; ++position) {
    const double percent = percent_of(counts[position], total);
    if (counts[position] != 0)
      parts.push_back(fmt::format("{} {:.{}f}%", names[position], percent, percent < 0.1 ? 3 : 1));
  }
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> loss_rows(const InfoAnswer& answer) {
  std::vector<std::string> rows{describe_losses(answer.overview.gaps)};
  if (answer.waits.lost != 0ns) rows.push_back(format_duration(answer.waits.lost) + " of waiting time lost");
  if (answer.waits.is_damaged) rows.emplace_back("some waits lost to damage");
  std::erase(rows, "");
  if (rows.empty()) rows.emplace_back("none");
  return rows;
}

/// Gaps of one reason and time on several CPUs make one row.
std::vector<std::string> gap_rows(const Overview& overview, const TimeStyle& style) {
  std::vector<std::string> rows;
  for (auto first = overview.gaps.begin(), next = first; first != overview.gaps.end(); first = next) {
    std::set<CpuId> cpus;
    uint64_t samples = 0;
    for (; next != overview.gaps.end() && next->reason == first->reason && next->span == first->span;
         ++next) {
      cpus.insert(next->cpu);
      samples += next->samples;
    }
    if (first->reason == GapReason::asleep) continue;
    rows.push_back(fmt::format(
        "{}, {}: {}{}", style.range(first->span), describe_cpus({cpus.begin(), cpus.end()}),
        kGapReasonNames[index_of(first->reason)], samples == 0 ? "" : ", " + counted(samples, "sample")));
  }
  return rows;
}

std::vector<std::string> degraded_rows(const InfoAnswer& answer, const TimeStyle& style) {
  std::vector<std::string> rows;
  rows.reserve(answer.degraded.size());
  for (const DegradedTime& time : answer.degraded)
    rows.push_back(fmt::format("{}: {}", style.range(time.span), describe_degraded(time, "that time")));
  return rows;
}

std::vector<std::string> reduced_rows(const Recording& recording, const TimeStyle& style) {
  std::vector<std::string> rows;
  for (const Segment& segment : recording.segments()) {
    const SegmentHeader& header = segment.header();
    if (header.fact("reduced").empty() || header.events.empty()) continue;
    rows.push_back(fmt::format("{}: unwind {}, every {}, to keep --{}", style.range(segment.span),
                               header.fact("unwind"), format_duration(header.events.front().period),
                               header.fact("reduced")));
  }
  return rows;
}

std::vector<std::string> poor_rows(const InfoAnswer& answer) {
  std::vector<std::string> rows = describe_poor_stacks(answer.poor_stacks);
  if (!rows.empty() && answer.poor_stacks.span != answer.recording.span())
    rows.insert(rows.begin(),
                fmt::format("in the last {}:", format_duration(answer.poor_stacks.span.length())));
  return rows;
}

std::string describe_waits_of(const SegmentHeader& header) {
  std::string status = header.fact("waits");
  if (header.has_waits()) return status;
  if (status.empty()) return "none";
  return status == "off" ? "none: --waits off" : "none: " + status;
}

}  // namespace

std::string info_text(const InfoAnswer& answer, const TimeStyle& style) {
  const Recording& recording = answer.recording;
  const Overview& overview = answer.overview;
  std::string text;
  const auto row = [&text](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:10} {}\n", label, printable(value));
  };
  const auto rows = [&row](std::string_view label, const std::vector<std::string>& values) {
    for (const std::string& value : values | std::views::take(kListedRows))
      row(std::exchange(label, ""), value);
    if (values.size() > kListedRows)
      row("", fmt::format("and {} more; --json lists them all", values.size() - kListedRows));
  };
  const SegmentHeader& header = recording.latest_header();
  row("Host", header.fact("hostname"));
  row("Kernel", std::string(trimmed(header.fact("kernel") + " " + header.fact("architecture"))));
  row("Processor", header.fact("cpu_model"));
  const std::vector<CpuId>& cpus = answer.cpus;
  row("CPUs", cpus.empty() ? "unknown" : fmt::format("{} ({})", format_cpu_list(cpus), cpus.size()));
  row("Topology", header.fact("topology"));
  row("Nodes", header.fact("nodes"));
  row("Isolated", header.fact("isolated"));
  row("Tickless", header.fact("nohz_full"));
  if (const auto memory = parse_number<uint64_t>(header.fact("memory"))) row("Memory", format_size(*memory));
  row("Hypervisor", header.fact("hypervisor"));
  row("Booted", header.fact("command_line"));
  std::vector<std::string> sources;
  for (const Segment& segment : recording.segments()) {
    if (sources.empty() || sources.back() != segment.header().fact("source"))
      sources.push_back(segment.header().fact("source"));
  }
  std::erase(sources, "");
  rows("Source", sources);
  row("Selection", header.fact("selection"));
  row("Lacks", lacking_views(recording));
  row("Scope", header.fact("scope"));
  if (header.facts.contains("pid_namespace"))
    row("Namespace", "the recorder ran in a pid namespace of its own, and could not name tasks outside it");
  row("Missing", header.fact("missing"));
  row("BPF", header.fact("bpf"));
  row("Waits", describe_waits_of(header));
  std::vector<std::string> values;
  values.reserve(overview.recorded.size());
  for (const WallInterval span : overview.recorded)
    values.push_back(fmt::format("{} ({})", style.range(span), format_duration(span.length())));
  if (recording.has_times()) rows("Recorded", values);
  values.clear();
  for (size_t position = 0; position < recording.events().size(); ++position) {
    const EventInfo& event = recording.events()[position];
    values.push_back(
        fmt::format("{}{}: {}", event.name,
                    event.period == 0ns ? "" : fmt::format(" at {:.4g} Hz", ratio(1s, event.period)),
                    counted(overview.by_event[position], "sample")));
  }
  rows("Events", values);
  row("Kinds", shares_text(kSampleKindNames, overview.by_kind));
  row("Stacks", shares_text(kStackEndNames, overview.by_stack_end));
  rows("Poor", poor_rows(answer));
  rows("Losses", loss_rows(answer));
  rows("Gaps", gap_rows(overview, style));
  rows("Degraded", degraded_rows(answer, style));
  Nanos slept{};
  for (const WallGap& gap : overview.gaps) slept += gap.reason == GapReason::asleep ? gap.span.length() : 0ns;
  if (slept != 0ns)
    row("Asleep", format_duration(slept) + " of idle CPU time, in which the kernel took no samples");
  for (const std::string what : {"sched", "irq", "block"}) {
    if (header.facts.contains(what)) row("Traced", fmt::format("--{} {}", what, header.fact(what)));
  }
  values.clear();
  for (const auto& [source, reason] : answer.unavailable)
    values.push_back(fmt::format("{}: {}", source, reason));
  rows("Unread", values);
  rows("Reduced", reduced_rows(recording, style));
  row("Segments",
      fmt::format("{}{}", recording.segments().size(),
                  overview.unsealed == 0
                      ? ""
                      : fmt::format(" ({} still being written, or never sealed)", overview.unsealed)));
  row("Size", fmt::format("{}: names and stacks {}, samples {}, waits {}, counters {}, traces {}, footers {}",
                          format_size(overview.bytes), format_size(overview.dictionary_bytes),
                          format_size(overview.sample_bytes), format_size(overview.wait_bytes),
                          format_size(overview.counter_bytes), format_size(overview.trace_bytes),
                          format_size(overview.footer_bytes)));
  if (overview.samples != 0)
    row("", fmt::format("{:.2f} bytes a sample", percent_of(overview.bytes, overview.samples) / 100));
  return text;
}

}  // namespace corescope
