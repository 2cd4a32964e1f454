#include <nlohmann/json.hpp>

#include <thread>

#include "analysis/counters/counter_grid.h"
#include "analysis/spikes/spikes.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/replay_report.h"
#include "cli/selection_options.h"
#include "formats/error.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

struct ReplayArguments : RecordingArguments {
  OptionText speed, top, depth;
  bool json = false;
};

/// Fills in the CPU or the time that was not given from the first spike.
void go_to_first_spike(OpenSelection& selection, const SelectionText& given) {
  if (!given.cpu.empty() && given.names_a_time()) return;
  const std::vector<Spike> spikes = find_spikes(selection.recording, selection.query).spikes;
  if (spikes.empty()) return;
  const Spike& first = spikes.front();
  if (given.cpu.empty() && !selection.query.filters_threads() && first.cpu != kUnknownCpu)
    selection.query.cpus = first.cpus;
  if (!given.names_a_time())
    selection.query.span = selection.query.span.clipped_to(
        {floor_to(first.span.start, 1s), ceil_to(std::min(first.span.end, first.span.start + 2s), 1s)});
  print_notice("showing the first spike; --cpu with --at, or with --from and --to, chooses another");
}

void play(const OpenSelection& selection, double speed, size_t turns, size_t frames) {
  const auto started = std::chrono::steady_clock::now();
  const auto wait_for = [&](WallTime time) {
    std::this_thread::sleep_until(started + scaled(time - selection.query.span.start, 1 / speed));
  };
  for (Query second = selection.query; const WallInterval span : even_columns(selection.query.span, 1s)) {
    second.span = span;
    Replay replay = build_replay(selection.recording, second);
    const size_t notes = replay.notes.size();
    keep_longest_turns(replay, turns);
    for (const auto& [time, line] : replay_lines(replay, selection.style, frames)) {
      wait_for(time);
      write_result(line);
    }
    std::for_each(
        replay.notes.begin() + static_cast<ptrdiff_t>(span.start == selection.query.span.start ? 0 : notes),
        replay.notes.end(), print_warning);
  }
  wait_for(selection.query.span.end);
}

int run_replay(const ReplayArguments& arguments) {
  const auto speed = number_option("--speed", arguments.speed, 0.001, 1e6);
  const auto turns =
      static_cast<size_t>(number_option("--top", arguments.top, 1, 1e9).value_or(arguments.json ? 1e9 : 300));
  const auto frames = static_cast<size_t>(
      number_option("--depth", arguments.depth, 1, 1e6).value_or(arguments.json ? 1e6 : 4));
  if (speed && arguments.json) throw UsageError("--speed plays text, and cannot go with --json; keep one");
  OpenSelection selection(arguments);
  selection.need_times("replay");
  selection.need_samples();

  if (speed) {
    write_result(selection.title() + "\n\n");
    // First, since few watch to the end.
    selection.warn_of_caveats();
    play(selection, *speed, turns, frames);
    return 0;
  }
  go_to_first_spike(selection, arguments.selection);
  Replay replay = build_replay(selection.recording, selection.query);
  keep_longest_turns(replay, turns);
  std::string text = selection.title() + "\n\n";
  for (const auto& [time, line] : replay_lines(replay, selection.style, frames)) text += line;
  write_result(arguments.json ? json_text(replay_json(replay, selection.query, selection.recording, frames))
                              : text + replay_counters_text(replay, selection.style));
  std::ranges::for_each(replay.notes, print_warning);
  selection.warn_of_caveats();
  return 0;
}

}  // namespace

Command replay_command() {
  const auto given = std::make_shared<ReplayArguments>();
  std::vector<Option> options = given->options();
  options.insert(
      options.begin() + 1,
      {{.names = "--speed",
        .value = "[FACTOR]",
        .help = "Play the lines as they happened, this many times as fast (default 1)",
        .target = &given->speed,
        .implied = "1"},
       {"--top", "N", "Only the longest turns (default 300, and all in JSON)", &given->top},
       {"--depth", "N", "The innermost frames of each stack (default 4, and all in JSON)", &given->depth},
       {"--json", "", "Print JSON", &given->json}});
  return {"replay", "Tell a core's second in order: who ran, in what stack, and who waited",
          std::move(options), [given] { return run_replay(*given); }};
}

}  // namespace corescope
