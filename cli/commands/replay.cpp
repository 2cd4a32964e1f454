#include <nlohmann/json.hpp>

#include <thread>

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/replay_report.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"
#include "formats/error.h"
#include "formats/text/console.h"
#include "formats/text/warning_log.h"

namespace corescope {
namespace {

struct ReplayArguments : RecordingArguments {
  OptionText speed, top, depth;
  bool json = false;
};

void play(const AnswerScope& scope, const ReplayRequest& request, double speed) {
  scope.need_times("replay");
  scope.need_samples();
  const Answer whole = answer_about(scope, scope.query);
  write_result(whole.title + "\n\n");
  // First, since few watch to the end.
  print_remarks(whole);
  WarningLog told;
  auto due = std::chrono::steady_clock::now();
  replay_each_second(scope, request, [&](const ReplayAnswer& second) {
    const WallInterval span = second.query.span;
    for (const auto& [time, line] : replay_lines(second, scope.style)) {
      std::this_thread::sleep_until(due + scaled(time - span.start, 1 / speed));
      write_result(line);
    }
    for (const std::string& note : second.notes) {
      if (told.add(note)) print_warning(note);
    }
    due += scaled(span.length(), 1 / speed);
  });
  std::this_thread::sleep_until(due);
}

int run_replay(const ReplayArguments& arguments) {
  const auto speed = number_option("--speed", arguments.speed, 0.001, 1e6);
  const auto turns =
      static_cast<size_t>(number_option("--top", arguments.top, 1, 1e9).value_or(arguments.json ? 1e9 : 300));
  const auto frames = static_cast<size_t>(
      number_option("--depth", arguments.depth, 1, 1e6).value_or(arguments.json ? 1e6 : 4));
  if (speed && arguments.json) throw UsageError("--speed plays text, and cannot go with --json; keep one");
  const OpenSelection opened(arguments);
  if (speed) {
    play(opened.scope, {turns, frames}, *speed);
    return 0;
  }
  const ReplayAnswer answer = answer_replay(opened.scope, {turns, frames});
  write_result(arguments.json ? json_text(replay_json(answer)) : replay_text(answer, opened.scope.style));
  print_remarks(answer);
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
