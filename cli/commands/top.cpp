#include <nlohmann/json.hpp>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "answers/flame_answer.h"
#include "answers/waits_answer.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"
#include "cli/top/feed.h"
#include "cli/top/top_keys.h"
#include "formats/text/console.h"
#include "formats/text/warning_log.h"

namespace corescope {
namespace {

struct TopArguments : RecordingArguments {
  OptionText frequency, iterations, rows;
  bool batch = false;
  bool json = false;
};

/// Warnings come from any thread. They are printed at once, except while the terminal is ours.
class TopWarnings {
 public:
  explicit TopWarnings(bool is_holding) : is_holding_(is_holding) {}
  ~TopWarnings() {
    if (is_holding_) std::ranges::for_each(log_.all(), print_warning);
  }

  void add(const std::string& message) {
    if (log_.add(message) && !is_holding_) print_warning(message);
  }
  std::optional<std::string> next() {
    const std::vector<std::string> held = log_.all();
    return shown_ < held.size() ? std::optional(held[shown_++]) : std::nullopt;
  }

 private:
  bool is_holding_;
  WarningLog log_;
  size_t shown_ = 0;
};

void await_news(const TopFeed& feed) {
  pollfd news{feed.descriptor(), POLLIN, 0};
  ::poll(&news, 1, static_cast<int>(feed.time_to_news() / 1ms));
}

TopModel first_model(const TopArguments& arguments, TopFeed& feed, const NoteSink& warn) {
  while (!feed.latest()) await_news(feed);
  const auto recording = feed.latest();
  if (!recording->has_times() || recording->events().empty())
    throw Error("{} has no samples with times; `corescope flame` or `corescope stat` shows what it has",
                recording->path());
  const TimeStyle style = time_style_for(arguments.selection, *recording);
  TopModel model(resolve_selection(arguments.selection, *recording, style), style, warn);
  std::ranges::for_each(selection_notes(arguments.selection, *recording, model.filter, shell_wording()),
                        warn);
  model.take(recording);
  return model;
}

std::string update_json(const TopModel& model, size_t rows) {
  Json update = span_json(model.query().span, model.recording());
  update["samples"] = model.profile().tree.total().samples;
  update.update(caveats_json(model.profile().caveats));
  if (model.stuck()) update.update(wait_caveats_json(model.profile().caveats.waits));
  update["cpus"] = Json::array();
  for (const CpuId cpu : model.recording().cpus()) {
    if (!model.filter.has_cpu(cpu)) continue;
    Json& row = update["cpus"].emplace_back(Json{{"cpu", cpu_json(cpu)}});
    const CpuTimes times = model.times_of(cpu).value_or(CpuTimes{});
    for (size_t time = 0; time < kCpuTimes; ++time) {
      const std::optional<double>& share = times.shares[time];
      row[kCpuTimeNames[time]] = share ? Json(std::round(*share * 100) / 100) : Json();
    }
  }
  update["functions"] = hottest_functions_json(model.profile(), rows);
  const auto& stuck = model.stuck();
  update["stuck"] =
      stuck ? listed_waits_json(std::span(*stuck).first(std::min(rows, stuck->size())), SIZE_MAX) : Json();
  return json_line(update) + "\n";
}

void print_updates(TopModel& model, TopFeed& feed, bool as_json, double updates, size_t rows) {
  constexpr size_t kStripSeconds = 10;
  for (std::optional<WallTime> printed; !feed.has_ended(); await_news(feed)) {
    model.take(feed.latest());
    if (std::exchange(printed, model.now()) == model.now()) continue;
    model.refresh(kStripSeconds);
    std::string text;
    for (const ScreenLine& line : top_report(model, kStripSeconds, rows)) text += plain_text(line) + "\n";
    // The recorder has us ignore it, but a reader that has gone is no failure.
    std::signal(SIGPIPE, SIG_DFL);
    write_result(as_json ? update_json(model, rows) : text + "\n");
    if (--updates <= 0) return;
  }
  print_notice("nothing is being added to " + model.recording().path());
}

void run_on_screen(TopModel& model, TopFeed& feed, TopWarnings& warnings) {
  const Terminal terminal;
  TopKeys keys;
  for (bool had_ended = false;;) {
    model.take(feed.latest());
    const ScreenLook look = terminal.look();
    model.refresh(StripLayout::fit(model.recording().cpus(), look).seconds);
    if (const auto warning = warnings.next()) keys.tell("Warning: " + *warning);
    if (std::exchange(had_ended, feed.has_ended()) != feed.has_ended())
      keys.tell(had_ended ? "Nothing is being added to this recording. It ends at " +
                                model.style().full(model.recording().span().end, 0)
                          : "");
    std::vector<ScreenLine> lines = keys.shows_help() ? top_help() : top_screen(model, look);
    lines.resize(std::max<size_t>(look.height, 1) - 1);
    lines.push_back(keys.bottom_line(look.width));
    terminal.show(lines);
    if (const auto key = Terminal::wait(feed.descriptor(), feed.time_to_news());
        key && !keys.press(model, *key))
      return;
  }
}

int run_top(const TopArguments& arguments) {
  const auto frequency = number_option("-F", arguments.frequency, 1, 10'000);
  const auto updates = number_option("-n", arguments.iterations, 1, 1e9);
  const auto rows = static_cast<size_t>(number_option("--top", arguments.rows, 1, 1e6).value_or(15));
  if (frequency && arguments.path) throw UsageError("-F is for sampling, and REC has its own rate; keep one");
  const bool is_batch = arguments.batch || arguments.json || updates || ::isatty(STDOUT_FILENO) == 0 ||
                        ::isatty(STDIN_FILENO) == 0;

  TopWarnings warnings(/*is_holding=*/!is_batch);
  const NoteSink warn = [&warnings](const Note& note) { warnings.add(shell_wording().of(note)); };
  RecordOptions options;
  options.plan.frequency = frequency.value_or(options.plan.frequency);
  TopFeed feed = arguments.path ? TopFeed(*arguments.path, warn) : TopFeed(options, warn);
  TopModel model = first_model(arguments, feed, warn);
  if (is_batch) print_updates(model, feed, arguments.json, updates.value_or(INFINITY), rows);
  if (!is_batch) run_on_screen(model, feed, warnings);
  return 0;
}

}  // namespace

Command top_command() {
  const auto given = std::make_shared<TopArguments>();
  std::vector<Option> options = given->options();
  options.front() = {"REC", "", "The folder of a running recorder, to follow in place of sampling",
                     &given->path};
  std::erase_if(options, [](const Option& option) {
    return (option.group != "Selection" && !option.is_positional()) || option.names == "--from" ||
           option.names == "--to" || option.names == "--at";
  });
  std::ranges::find(options, "--pid", &Option::names)->names = "-p,--pid";
  options.insert(options.begin() + 1,
                 {{"-F,--freq", "HZ", "Samples a second on each CPU (default 99)", &given->frequency},
                  {"-b,--batch", "", "Print plain text each second, as into a pipe", &given->batch},
                  {"--json", "", "Print a line of JSON each second", &given->json},
                  {"-n,--iterations", "N", "Print so many times, and end", &given->iterations},
                  {"--top", "N", "Print so many functions (default 15)", &given->rows}});
  return {"top", "Show what every core is doing now, in the terminal", std::move(options),
          [given] { return run_top(*given); }};
}

}  // namespace corescope
