#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <set>

#include "analysis/tables/topics.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/table_json.h"
#include "cli/selection_options.h"
#include "formats/bytes/output_file.h"
#include "formats/text/console.h"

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
  StatPrinter(std::string format, const OpenSelection& selection)
      : format_(std::move(format)), selection_(selection), out_("-") {}

  void add(const Table& part) {
    notes_.insert(part.notes.begin(), part.notes.end());
    if (format_ == "csv") out_.write(table_csv(part, !std::exchange(has_keys_, true)));
    if (format_ == "text" && !part.rows.empty())
      out_.write(fmt::format("{}\n{}", rows_ == 0 ? selection_.title() + "\n" : "",
                             table_text(part, selection_.style)));
    if (format_ == "json") {
      bool is_first = rows_ == 0;
      for (const Json& row : rows_json(part))
        out_.write((std::exchange(is_first, false) ? "{\"rows\": [\n" : ",\n") + json_line(row));
    }
    rows_ += part.rows.size();
  }

  void finish(const Topic& topic) {
    if (rows_ == 0) notes_.insert(why_no_rows(selection_.recording, selection_.query, topic));
    if (format_ == "json") {
      Json rest{{"wall_clock", selection_.recording.has_wall_clock()}, {"notes", notes_}};
      rest.update(caveats_json(selection_.caveats()));
      out_.write(rows_ == 0 ? "{\"rows\": [\n]" : "\n]");
      for (const auto& [key, value] : rest.items())
        out_.write(fmt::format(", \"{}\": {}", key, json_line(value)));
      out_.write("}\n");
    }
    out_.finish();
    std::ranges::for_each(notes_, print_warning);
    selection_.warn_of_caveats();
  }

 private:
  std::string format_;
  const OpenSelection& selection_;
  OutputFile out_;
  std::set<std::string> notes_;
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
  const OpenSelection selection(arguments);
  selection.need_times("counters");
  if (topic.source == "cpu" && (selection.query.filters_threads() || selection.query.filters_stacks()))
    print_warning("this table is of whole CPUs, whatever threads or stacks are selected");
  StatPrinter printer(format.value_or(arguments.json ? "json" : (arguments.csv ? "csv" : "text")), selection);
  if (top) {
    printer.add(hottest_rows(selection.recording, selection.query, topic, step, static_cast<size_t>(*top)));
  } else {
    visit_topic(selection.recording, selection.query, topic, step,
                [&printer](const Table& part) { printer.add(part); });
  }
  printer.finish(topic);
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
