#include "answers/report_answer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "analysis/query/sample_filter.h"
#include "analysis/views/layers.h"
#include "analysis/waits/wait_walk.h"
#include "answers/note_answer.h"
#include "answers/report/flame_part.h"
#include "answers/report/timeline_part.h"
#include "answers/words/cause_words.h"
#include "answers/words/caveat_words.h"
#include "answers/words/recording_words.h"
#include "answers/words/wait_words.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

// Ticket systems and mail take 5 MB. These parts add up to 4.4 MB, which leaves room for the words.
constexpr size_t kBytesOfSelection = 1'200'000;
constexpr size_t kReportedSpikes = 20;
constexpr size_t kBytesOfSpike = 80'000;
constexpr size_t kBytesOfTimeline = 900'000;
/// For each of three heatmaps, at a byte each.
constexpr size_t kReportedCells = 150'000;
/// For the notes, and again for the marks.
constexpr size_t kBytesOfNotes = 100'000;

ReportCause cause_for_report(const AnswerScope& scope, const ExplainAnswer& explained) {
  ReportCause cause{explained.sentence, explained.cause.has_value()};
  if (!explained.cause) return cause;
  const Spike& spike = explained.cause->spike;
  cause.facts = {{"When", scope.style.full(spike.span.start)}, {"For", format_duration(spike.span.length())}};
  cause.evidence = cause_evidence(*explained.cause);
  cause.next = explained.next;
  // What a stall finds running is chance.
  if (spike.pattern != SpikePattern::stall && !spike.process.empty()) {
    cause.facts.emplace_back(
        "Process", spike.pid > 0 ? fmt::format("{} ({})", spike.process, spike.pid) : spike.process);
    cause.facts.emplace_back("Cgroup",
                             spike.cgroup.size() > 1 ? cgroup_label(spike.cgroup, spike.workload) : "");
    cause.facts.emplace_back(
        "State", spike.is_waiting() ? fmt::format("waiting{}", reason_phrase(spike.reason)) : "running");
    cause.stack = spike.stack;
    cause.function = spike.function;
  }
  if (spike.pattern != SpikePattern::quiet) cause.facts.emplace_back("Where", describe_cpus(spike.cpus));
  cause.facts.emplace_back("How much", explained.cause->is_from_finding ? "" : spike.describe_shares());
  return cause;
}

std::vector<ReportFinding> findings_for_report(const ExplainAnswer& explained) {
  std::vector<ReportFinding> findings;
  for (const auto& [finding, summary, next] : explained.findings) {
    const std::string label = absl::AsciiStrToLower(std::string(finding.label()));
    findings.push_back({label == "found", label,
                        absl::StrReplaceAll(std::string(finding.check), {{"_", " "}}), summary, next});
  }
  return findings;
}

std::vector<ReportFact> facts_for_report(const AnswerScope& scope) {
  const Recording& recording = scope.recording;
  const SegmentHeader& header = recording.latest_header();
  const EventInfo event = recording.event_named(scope.query.event);
  const bool has_cpus = !recording.cpus().empty() && recording.cpus() != std::vector{kUnknownCpu};
  std::vector<ReportFact> facts{
      {"Host", header.fact("hostname")},
      {"Kernel", header.fact("kernel")},
      {"Processor", header.fact("cpu_model")},
      {"CPUs", has_cpus ? std::to_string(recording.cpus().size()) : ""},
      {"Event", event.period == 0ns ? event.name
                                    : fmt::format("{} at {:.4g} Hz", event.name, ratio(1s, event.period))},
      {"Recorded", recording.has_times() ? scope.style.range(recording.span(), 0) : ""},
      {"Imported from", header.fact("source")}};
  for (auto& [label, value] : facts) value = printable(value);
  return facts;
}

/// Keeps those nearest to the selection, in time order, and says how many went.
std::vector<ReportNote> notes_within_room(std::vector<ReportNote> notes, WallInterval selected,
                                          std::string_view noun, Report& report) {
  std::ranges::stable_sort(notes, {}, [&selected](const ReportNote& note) {
    return std::max({0ns, selected.start - note.span.end, note.span.start - selected.end});
  });
  // Markup and the copy for the heatmap take this, and an escape makes a byte six.
  constexpr size_t kBesideText = 400;
  size_t kept = 0;
  for (size_t used = 0; kept < notes.size() && used < kBytesOfNotes; ++kept)
    used += kBesideText + (6 * notes[kept].text.size());
  if (kept < notes.size())
    report.left_out.push_back(
        fmt::format("{} further from the selection, for lack of room", counted(notes.size() - kept, noun)));
  notes.resize(kept);
  std::ranges::stable_sort(notes, {}, [](const ReportNote& note) { return note.span.start; });
  return notes;
}

void add_notes_and_marks(const AnswerScope& scope, WallInterval context, Report& report, Answer& answer) {
  std::vector<ReportNote> notes;
  try {
    for (const UserNote& note : notes_about(read_notebook(scope.recording), {context}))
      notes.push_back({note.span, note_subject(note, scope.recording, scope.style), note.text});
  } catch (const Error& error) {
    report.left_out.push_back(answer.notes.emplace_back(printable(error.what())));
  }
  report.notes = notes_within_room(std::move(notes), answer.query.span, "note", report);
  std::vector<ReportNote> marks;
  for (const WallMark& mark : marks_in(scope.inquiry, context)) {
    marks.push_back({{mark.time, mark.time},
                     fmt::format("{}, {}", scope.style.time_of_day(mark.time, 3),
                                 kMarkSourceNames[index_of(mark.source)]),
                     printable(mark.text)});
  }
  report.marks = notes_within_room(std::move(marks), answer.query.span, "mark", report);
}

/// The page opens on the last. With `shows_waits` that is one of waits, since the cores of such an incident
/// are dark.
void add_heatmaps(const AnswerScope& scope, WallInterval context, WallInterval selected, bool shows_waits,
                  Report& report) {
  // On a wide screen, a cell then has about two pixels.
  constexpr size_t kMostColumns = 800;
  const size_t columns = std::min(kMostColumns, kReportedCells / scope.recording.cpus().size());
  const auto add = [&](WallInterval span, ThreadState state) {
    const Query machine{.span = span, .event = scope.query.event, .state = state};
    HeatGrid grid = build_layer_grid(scope.inquiry, machine, HeatLayer::samples, span,
                                     step_for(scope.recording, machine, span, columns), HeatRows::each_cpu);
    std::string unit = describe_layer(HeatLayer::samples, machine, grid);
    report.heatmaps.push_back(
        {fmt::format("{}, {}", machine.wants_waits() ? "Waiting" : "Busy", format_duration(span.length())),
         std::move(grid), std::move(unit)});
  };
  add(context, ThreadState::running);
  const Nanos margin = std::max<Nanos>(2 * selected.length(), 2s);
  const WallInterval near = context.clipped_to({selected.start - margin, selected.end + margin});
  // A closer look is worth its room once the selection is a sliver of the whole.
  const bool is_sliver = near.length() < context.length() / 4;
  if (is_sliver) add(near, ThreadState::running);
  if (shows_waits) add(is_sliver ? near : context, ThreadState::waiting);
}

void add_spikes(const AnswerScope& scope, WallInterval context, Report& report,
                const WalkProgress& progress) {
  const WallInterval selected = report.moments.front().span;
  std::vector<Spike> spikes = find_spikes(scope.inquiry, {context, scope.query.event}).spikes;
  std::erase_if(spikes, [&scope](const Spike& spike) {
    return hides_thread(scope.query, spike.pid, spike.comm, spike.process);
  });
  std::ranges::stable_partition(
      spikes, [&selected](const Spike& spike) { return spike.incident && is_within(spike, selected); });
  if (spikes.size() > kReportedSpikes) {
    report.left_out.push_back(fmt::format("{} in the heatmap's time; `corescope spikes` lists all",
                                          counted(spikes.size() - kReportedSpikes, "lesser spike")));
    spikes.resize(kReportedSpikes);
  }
  for (const Spike& spike : spikes) {
    report.moments.push_back(moment_of_spike(scope, spike, kBytesOfSpike));
    progress(static_cast<double>(report.moments.size()) / static_cast<double>(spikes.size() + 2));
  }
}

ExplainAnswer explain_for_report(AnswerScope scope) {
  scope.query = while_running(scope.query);
  return answer_explain(scope);
}

}  // namespace

Answer answer_report(const AnswerScope& given, const ReportRequest& request, OutputFile& out,
                     const WalkProgress& progress) {
  const AnswerScope scope = scope_or_saved(given);
  const Recording& recording = scope.recording;
  const ExplainAnswer explained = explain_for_report(scope);
  Query query = scope.query;
  const WallInterval context =
      recording.span().clipped_to({query.span.start - kSpikeContext, query.span.end + kSpikeContext});
  const bool goes_to_incident =
      explained.cause && !scope.text.names_a_time() && query.span == recording.span();
  if (goes_to_incident) query.span = explained.query.span;

  Report report{.title = selection_title(recording, query, scope.style),
                .style = scope.style,
                .cause = cause_for_report(scope, explained),
                .checked = explained.title,
                .findings = findings_for_report(explained),
                .recording = facts_for_report(scope)};
  if (request.of_fleet)
    std::ranges::copy(request.of_fleet(explained), std::back_inserter(report.cause.evidence));
  Query shown = query;
  if (!query.wants_waits() && explained.cause && explained.cause->spike.pattern == SpikePattern::quiet &&
      has_waits(recording, query.span) && query.kinds == kBusyKinds)
    shown.state = ThreadState::waiting;
  ReportMoment& selection =
      report.moments.emplace_back(moment_with_graphs(scope, shown, request.baseline, kBytesOfSelection));
  selection.function = report.cause.function;
  if (!request.view_command.empty()) selection.command = printable(request.view_command);
  if (recording.has_times() && !recording.cpus().empty()) {
    add_heatmaps(scope, context, query.span, shown.wants_waits() && has_waits(recording, query.span), report);
    add_spikes(scope, context, report, progress);
  }
  if (recording.has_times())
    report.timeline = timeline_for_report(scope, query, explained.cause, kBytesOfTimeline);

  Answer answer = answer_about(scope, query);
  answer.notes = explained.notes;
  if (has_waits(recording, query.span)) answer.caveats.waits = wait_caveats_in(scope.inquiry, query);
  if (scope.text != given.text) answer.choice = saved_selection_choice(scope.words);
  if (goes_to_incident) answer.choice = explained.choice;
  report.losses = describe_caveats(answer.caveats);
  std::ranges::copy(explained.notes, std::back_inserter(report.left_out));
  if (const std::string lacks = lacking_views(recording); !lacks.empty())
    report.left_out.push_back("the recording cannot give every view: " + lacks);
  // Every damaged file of a recording can have a note of its own.
  constexpr size_t kMostOpeningNotes = 10;
  for (const Note& note :
       std::span(recording.notes()).first(std::min(kMostOpeningNotes, recording.notes().size())))
    report.left_out.push_back(printable(scope.words.of(note)));
  if (recording.notes().size() > kMostOpeningNotes)
    report.left_out.push_back(counted(recording.notes().size() - kMostOpeningNotes, "more warning") +
                              "; `corescope info` lists all");
  add_notes_and_marks(scope, context, report, answer);
  out.write(report_html(report));
  return answer;
}

}  // namespace corescope
