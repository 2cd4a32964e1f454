#include "answers/report/flame_part.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <ranges>

#include "analysis/views/significance.h"
#include "analysis/waits/wait_walk.h"
#include "answers/diff_answer.h"
#include "answers/words/caveat_words.h"
#include "answers/words/recording_words.h"
#include "answers/words/wait_words.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr size_t kReportedFunctions = 6;
/// The title of a selection names each of its CPUs, threads and patterns.
constexpr size_t kLongestMomentTitle = 400;

Query in_state(Query query, ThreadState state) {
  if (state == ThreadState::running) return while_running(std::move(query));
  query.state = state;
  query.kinds = kBusyKinds;
  return query;
}

void need_stacks_of(const AnswerScope& scope, const Query& query) {
  AnswerScope narrowed = scope;
  narrowed.query = query;
  narrowed.need_samples();
  narrowed.need_state();
}

/// What the table of functions leaves of a graph's room. The root always fits.
size_t bytes_for_frames(size_t bytes, const FlameTree& tree, const auto& functions) {
  for (const auto& function : functions | std::views::take(kReportedFunctions))
    bytes -= std::min(bytes - 1, report_bytes_of(tree.names[function.name]));
  return bytes;
}

ReportGraph profile_graph(const AnswerScope& scope, const Query& query, size_t bytes) {
  need_stacks_of(scope, query);
  const Profile profile = build_profile(scope.inquiry, query);
  const FlameTree& tree = profile.tree;
  ReportGraph graph = tree.total().weight == 0
                          ? ReportGraph()
                          : widest_frames(tree, bytes_for_frames(bytes, tree, profile.functions));
  graph.summary =
      tree.total().weight == 0
          ? fmt::format("no {} matches the selection", query.wants_waits() ? "wait" : "sample")
          : fmt::format("{} in {}", tree.describe(tree.total()), counted(profile.threads.size(), "thread"));
  graph.notes = describe_caveats(profile.caveats);
  std::ranges::move(describe_shortening(tree), std::back_inserter(graph.notes));
  if (profile.caveats.waits.idle != 0ns)
    graph.summary += fmt::format("; {} in which threads had nothing to do is put aside",
                                 format_duration(profile.caveats.waits.idle));
  for (const FunctionShare& function : profile.functions | std::views::take(kReportedFunctions)) {
    const double own = percent_of(function.self.weight, tree.total().weight);
    if (function.self.weight != 0)
      graph.functions.push_back(
          {tree.names[function.name], own / 100, fmt::format("{:.1f}%", own),
           fmt::format("{:.1f}% with callees", percent_of(function.total.weight, tree.total().weight))});
  }
  return graph;
}

ReportGraph difference_graph(const AnswerScope& scope, const Query& query,
                             const std::optional<Query>& baseline, size_t bytes) {
  need_stacks_of(scope, query);
  if (!baseline) scope.need_times("usual behaviour to compare with");
  const ComparedSide before = baseline ? ComparedSide{scope.inquiry, in_state(*baseline, query.state)}
                                       : usual_side(scope.inquiry, query);
  const ComparedSide after{scope.inquiry, query};
  Difference difference = build_difference(before, after);
  if (difference.flame.tree.total().weight == 0) return {.summary = "nothing matches on either side"};
  judge_changes(before, after, difference);
  ReportGraph graph =
      widest_frames(difference.flame, bytes_for_frames(bytes, difference.flame.tree, difference.functions));
  graph.summary = fmt::format(
      "{}; before is {}", difference.flame.describe(0),
      baseline ? shortened(selection_title(scope.recording, before.query, scope.style), kLongestMomentTitle)
               : "up to a minute on each side of it");
  graph.notes = difference_notes(difference, scope.words);
  const auto listed = difference.functions | std::views::take(kReportedFunctions);
  double largest = 0;
  for (const NamedChange& function : listed) largest = std::max(largest, std::abs(function.self.change()));
  for (const NamedChange& function : listed) {
    const double change = function.self.change();
    if (change != 0)
      graph.functions.push_back(
          {difference.flame.tree.names[function.name], change / largest,
           fmt::format("{:+.1f} {}", change, kDifferenceUnitNames[index_of(difference.flame.unit)]),
           function.certainty.is_significant ? "significant" : "may be chance"});
  }
  return graph;
}

/// A recording without waits, or without a usual, still has a report.
ReportGraph graph_or_why_not(const Wording& words, std::string tab,
                             const std::function<ReportGraph()>& make) {
  ReportGraph graph;
  try {
    graph = make();
  } catch (const Error& error) {
    graph.summary = printable(words.of_failure(error));
  }
  graph.tab = std::move(tab);
  return graph;
}

}  // namespace

ReportMoment moment_with_graphs(const AnswerScope& scope, const Query& query,
                                const std::optional<Query>& baseline, size_t bytes) {
  Query shown = query;
  if (shown.cpus == std::vector{kUnknownCpu}) shown.cpus.clear();
  ReportMoment moment{
      query.span, shown.cpus,
      shortened(selection_title(scope.recording, while_running(query), scope.style), kLongestMomentTitle),
      printable(view_command_for(shown, scope.recording))};
  const bool with_waits = has_waits(scope.recording, query.span);
  const size_t each = bytes / (with_waits ? 4 : 2);
  const Query running = in_state(query, ThreadState::running);
  const Query waiting = in_state(query, ThreadState::waiting);
  const std::string against = baseline ? "baseline" : "usual";
  const auto add = [&](std::string tab, const std::function<ReportGraph()>& make) {
    moment.graphs.push_back(graph_or_why_not(scope.words, std::move(tab), make));
  };
  add("Running", [&] { return profile_graph(scope, running, each); });
  add("Waiting", [&] { return profile_graph(scope, waiting, each); });
  add("Running vs " + against, [&] { return difference_graph(scope, running, baseline, each); });
  if (with_waits)
    add("Waiting vs " + against, [&] { return difference_graph(scope, waiting, baseline, each); });
  for (size_t graph = 1; query.kinds != kBusyKinds && graph < moment.graphs.size(); graph += 2)
    moment.graphs[graph].notes.emplace_back("waits have no kind, so these are all of them");
  moment.first_graph = query.state == ThreadState::waiting ? 1 : 0;
  return moment;
}

ReportMoment moment_of_spike(const AnswerScope& scope, const Spike& spike, size_t bytes) {
  const Query everything = restricted_by(while_running(scope.query),
                                         filter_set({Filter::event, Filter::hide_pid, Filter::hide_comm}));
  ReportMoment moment = moment_with_graphs(scope, query_of(spike, everything), std::nullopt, bytes);
  // An imported file can give a process a name of megabytes.
  constexpr size_t kLongestCommand = 2000;
  moment.command = shortened(moment.command, kLongestCommand);
  moment.function = spike.function;
  moment.is_unusual = spike.incident.has_value();
  moment.process = spike.process;
  moment.pattern =
      spike.pattern == SpikePattern::quiet
          ? fmt::format("waiting{}", reason_phrase(spike.reason))
          : fmt::format(
                "{} on {}",
                absl::StrReplaceAll(std::string(kSpikePatternNames[index_of(spike.pattern)]), {{"_", " "}}),
                shortened(describe_cpus(spike.cpus), kLongestMomentTitle));
  moment.shares = spike.describe_shares();
  return moment;
}

}  // namespace corescope
