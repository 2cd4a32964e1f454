#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>
#include <ranges>
#include <set>

#include "analysis/counters/counter_grid.h"
#include "analysis/views/caveats.h"
#include "analysis/views/overview.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"
#include "formats/text/console.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr size_t kListedRows = 12;

struct InfoArguments : RecordingArguments {
  bool json = false;
};

template <size_t kNames>
Json counts_json(const std::array<std::string_view, kNames>& names, std::span<const uint64_t> counts) {
  Json result = Json::object();
  for (size_t position = 0; position < kNames; ++position)
    result[std::string(names[position])] = counts[position];
  return result;
}

std::vector<CpuId> known_cpus(const Recording& recording) {
  std::vector<CpuId> cpus = recording.cpus();
  std::erase(cpus, kUnknownCpu);
  return cpus;
}

Json info_json(const Recording& recording, const Overview& overview,
               const std::vector<std::string>& warnings) {
  Json result = {{"samples", overview.samples}, {"lost", overview.lost}, {"cpus", known_cpus(recording)}};
  result.update(span_json(recording.span(), recording));
  result["wall_clock"] = recording.has_wall_clock();
  result["lost_is_exact"] = std::ranges::none_of(
      overview.gaps, [](const WallGap& gap) { return is_loss(gap.reason) && gap.samples == 0; });
  result["has_loss"] = std::ranges::any_of(overview.gaps, is_loss, &WallGap::reason);
  result["facts"] = recording.latest_header().facts;
  result["kinds"] = counts_json(kSampleKindNames, overview.by_kind);
  result["stacks"] = counts_json(kStackEndNames, overview.by_stack_end);
  result["bytes"] = overview.bytes;
  result["bytes_by_section"] = {{"dictionary", overview.dictionary_bytes},
                                {"samples", overview.sample_bytes},
                                {"counters", overview.counter_bytes},
                                {"traces", overview.trace_bytes},
                                {"footer", overview.footer_bytes}};
  result["unavailable"] = unavailable_sources(recording, recording.span());
  for (const char* list : {"events", "recorded", "gaps", "degraded", "segments"})
    result[list] = Json::array();
  const auto period = [](const EventInfo& event) {
    return event.period == 0ns ? Json() : Json(to_seconds(event.period));
  };
  for (size_t position = 0; position < recording.events().size(); ++position) {
    const EventInfo& event = recording.events()[position];
    result["events"].push_back(
        {{"name", event.name}, {"samples", overview.by_event[position]}, {"period", period(event)}});
  }
  for (const WallInterval span : overview.recorded) result["recorded"].push_back(span_json(span, recording));
  for (const WallGap& gap : overview.gaps) {
    Json entry = span_json(gap.span, recording);
    entry.update({{"cpu", cpu_json(gap.cpu)},
                  {"reason", kGapReasonNames[index_of(gap.reason)]},
                  {"samples", gap.samples == 0 ? Json() : Json(gap.samples)}});
    result["gaps"].push_back(std::move(entry));
  }
  for (const WallDegradation& stretch : recording.degradations(recording.span())) {
    Json entry = span_json(stretch.span, recording);
    entry.update({{"cpu", cpu_json(stretch.cpu)},
                  {"cause", kDegradationCauseNames[index_of(stretch.cause)]},
                  {"seconds", to_seconds(stretch.span.length())},
                  {"samples", stretch.samples == 0 ? Json() : Json(stretch.samples)}});
    result["degraded"].push_back(std::move(entry));
  }
  for (const Segment& segment : recording.segments()) {
    Json entry = span_json(segment.span, recording);
    entry.update(
        {{"file",
          recording.is_imported() ? segment.header().fact("source") : base_name(segment.reader.path())},
         {"bytes", segment.reader.size()},
         {"sealed", segment.reader.sealed()},
         {"period", segment.header().events.empty() ? Json() : period(segment.header().events.front())},
         {"unwind", segment.header().fact("unwind")}});
    result["segments"].push_back(std::move(entry));
  }
  result["lacks"] = Json::array();
  if (std::ranges::binary_search(recording.cpus(), kUnknownCpu)) result["lacks"].push_back("cpu");
  if (!recording.has_times()) result["lacks"].push_back("time");
  if (recording.events().empty()) result["lacks"].push_back("samples");
  result["warnings"] = warnings;
  return result;
}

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

std::vector<std::string> degraded_rows(const Recording& recording, const TimeStyle& style) {
  std::vector<std::string> rows;
  const Caveats caveats = caveats_in(recording, {.span = recording.span()});
  rows.reserve(caveats.degraded.size());
  for (const DegradedTime& time : caveats.degraded)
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

std::string info_text(const Recording& recording, const Overview& overview, const TimeStyle& style) {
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
  const std::vector<CpuId> cpus = known_cpus(recording);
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
  row("Lacks", recording.lacking_views());
  row("Scope", header.fact("scope"));
  if (header.facts.contains("pid_namespace"))
    row("Namespace", "the recorder ran in a pid namespace of its own, and could not name tasks outside it");
  row("Missing", header.fact("missing"));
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
  const std::string losses = describe_losses(overview.gaps);
  row("Losses", losses.empty() ? "none" : losses);
  rows("Gaps", gap_rows(overview, style));
  rows("Degraded", degraded_rows(recording, style));
  Nanos slept{};
  for (const WallGap& gap : overview.gaps) slept += gap.reason == GapReason::asleep ? gap.span.length() : 0ns;
  if (slept != 0ns)
    row("Asleep", format_duration(slept) + " of idle CPU time, in which the kernel took no samples");
  for (const std::string what : {"sched", "irq", "block"}) {
    if (header.facts.contains(what)) row("Traced", fmt::format("--{} {}", what, header.fact(what)));
  }
  values.clear();
  for (const auto& [source, reason] : unavailable_sources(recording, recording.span()))
    values.push_back(fmt::format("{}: {}", source, reason));
  rows("Unread", values);
  rows("Reduced", reduced_rows(recording, style));
  row("Segments",
      fmt::format("{}{}", recording.segments().size(),
                  overview.unsealed == 0
                      ? ""
                      : fmt::format(" ({} still being written, or never sealed)", overview.unsealed)));
  row("Size", fmt::format("{}: names and stacks {}, samples {}, counters {}, traces {}, footers {}",
                          format_size(overview.bytes), format_size(overview.dictionary_bytes),
                          format_size(overview.sample_bytes), format_size(overview.counter_bytes),
                          format_size(overview.trace_bytes), format_size(overview.footer_bytes)));
  if (overview.samples != 0)
    row("", fmt::format("{:.2f} bytes a sample", percent_of(overview.bytes, overview.samples) / 100));
  return text;
}

int run_info(const InfoArguments& arguments) {
  std::vector<std::string> warnings;
  const Recording recording(
      arguments.path.value_or(""),
      [&warnings](const std::string& message) {
        warnings.push_back(message);
        print_warning(message);
      },
      arguments.import_options());
  const TimeStyle style = time_style_for(arguments.selection, recording);
  const Overview overview = build_overview(recording);
  write_result(arguments.json ? json_text(info_json(recording, overview, warnings))
                              : info_text(recording, overview, style));
  return 0;
}

}  // namespace

Command info_command() {
  const auto given = std::make_shared<InfoArguments>();
  std::vector<Option> options = given->path_and_zone_options();
  options.push_back({"--json", "", "Print JSON", &given->json});
  return {"info", "Say what a recording holds and what it lost, and check its checksums", std::move(options),
          [given] { return run_info(*given); }};
}

}  // namespace corescope
