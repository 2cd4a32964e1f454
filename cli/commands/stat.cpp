#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "answers/table_answer.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"
#include "formats/bytes/output_file.h"

namespace corescope {
namespace {

struct StatArguments : RecordingArguments {
  OptionText show, step, top, format;
  bool json = false;
  bool csv = false;
};

/// Prints a table that comes in parts.
class StatPrinter {
 public:
  StatPrinter(std::string format, const AnswerScope& scope)
      : format_(std::move(format)),
        style_(scope.style),
        with_dates_(scope.query.span.length() > 24h),
        out_("-") {}

  void add(const std::string& title, const Table& part) {
    if (format_ == "csv") out_.write(table_csv(part, !std::exchange(has_keys_, true)));
    if (format_ == "text" && !part.rows.empty())
      out_.write(
          fmt::format("{}\n{}", rows_ == 0 ? title + "\n" : "", table_text(part, style_, with_dates_)));
    if (format_ == "json") {
      bool is_first = rows_ == 0;
      for (const Json& row : rows_json(part))
        out_.write((std::exchange(is_first, false) ? "{\"rows\": [\n" : ",\n") + json_line(row));
    }
    rows_ += part.rows.size();
  }

  void finish(const Answer& answer) {
    if (format_ == "json") {
      Json rest{{"wall_clock", answer.has_wall_clock}, {"notes", answer.notes}};
      rest.update(caveats_json(answer.caveats));
      out_.write(rows_ == 0 ? "{\"rows\": [\n]" : "\n]");
      for (const auto& [key, value] : rest.items())
        out_.write(fmt::format(", \"{}\": {}", key, json_line(value)));
      out_.write("}\n");
    }
    out_.finish();
  }

 private:
  std::string format_;
  TimeStyle style_;
  bool with_dates_;
  OutputFile out_;
  size_t rows_ = 0;
  bool has_keys_ = false;
};

int run_stat(const StatArguments& arguments) {
  const Topic& topic = topic_named(arguments.show.value_or("cpu"));
  const auto step = arguments.step == "all" ? kMaxTime : duration_option("--step", arguments.step, 1s);
  const auto top = number_option("--top", arguments.top, 1, 1e6);
  const auto format = choice_option("--format", arguments.format, {"text", "csv", "json"});
  if ((arguments.json && (arguments.csv || format.value_or("json") != "json")) ||
      (arguments.csv && format.value_or("csv") != "csv"))
    throw UsageError("--json, --csv and --format differ; keep one");
  const OpenSelection opened(arguments);
  StatPrinter printer(format.value_or(arguments.json ? "json" : (arguments.csv ? "csv" : "text")),
                      opened.scope);
  const Answer answer =
      answer_table(opened.scope, {topic, step, top ? std::optional(static_cast<size_t>(*top)) : std::nullopt},
                   [&printer](const std::string& title, const Table& part) { printer.add(title, part); });
  printer.finish(answer);
  print_remarks(answer);
  return 0;
}

}  // namespace

Command stat_command() {
  const auto given = std::make_shared<StatArguments>();
  std::vector<std::string_view> names;
  std::ranges::transform(all_topics(), std::back_inserter(names), &Topic::name);
  std::vector<Option> options = given->options();
  options.insert(
      options.begin() + 1,
      {
          {"--show", "TABLE", fmt::format("One of {} (default cpu)", fmt::join(names, ", ")), &given->show},
          {"--step", "TIME",
           "A row for each such time, or 'all' for the whole selection (default: each reading)",
           &given->step},
          {.names = "--top",
           .value = "[N]",
           .help = "Only the hottest rows (default 10)",
           .target = &given->top,
           .implied = "10"},
          {"--format", "text|csv|json", "The default is text", &given->format},
          {"--csv", "", "Print CSV", &given->csv},
          {"--json", "", "Print JSON", &given->json},
      });
  return {"stat", "Print the counters of a selection, as mpstat, vmstat and iostat would have",
          std::move(options), [given] { return run_stat(*given); }};
}

}  // namespace corescope
