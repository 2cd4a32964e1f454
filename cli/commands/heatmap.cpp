#include "analysis/views/heatmap.h"

#include <nlohmann/json.hpp>

#include "analysis/views/layers.h"
#include "cli/option_values.h"
#include "cli/output/heat_report.h"
#include "cli/output/results.h"
#include "cli/output/terminal_heatmap.h"
#include "cli/selection_options.h"
#include "formats/picture/heat_painting.h"
#include "formats/picture/heat_picture.h"
#include "formats/text/choices.h"
#include "formats/text/console.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct HeatmapArguments : RecordingArguments {
  OptionText output, step, layer;
  bool subsecond = false;
  bool json = false;
};

std::string heatmap_text(const HeatSelection& selection, std::optional<Nanos> step, bool subsecond) {
  const TerminalLook look = TerminalLook::of_standard_output();
  const HeatGrid lanes = lanes_of(selection, step, look.plot_columns());
  const std::string layer = describe_layer(selection.layer, selection.query, lanes);
  std::string text = fmt::format(
      "{}\n\nCells of {}\n{}{}", selection_title(selection.recording, selection.query, selection.style),
      format_duration(lanes.step), lanes_text(lanes, selection.style, look), legend_text(layer, 1, look));
  if (!subsecond && selection.query.cpus.size() != 1) return text;
  // Twenty rows fit a terminal.
  const SubsecondPlot plot = subsecond_of(selection, selection.query.cpus, lanes, look.plot_columns(), 50ms);
  text +=
      fmt::format("\n{}: a column a second, in cells of {}\n{}", plot.title, format_duration(plot.grid.step),
                  subsecond_text(plot.grid, plot.full_share, selection.style, look));
  return plot.full_share == 1 ? text : text + legend_text(layer, plot.full_share, look);
}

Json row_json(std::span<const HeatCell> cells) {
  constexpr std::array kStateNames = {"not_recorded", "no_ticks", "lost", "measured"};
  Json samples = Json::array();
  Json shares = Json::array();
  Json states = Json::array();
  for (const HeatCell& cell : cells) {
    const bool measured = cell.state == CellState::measured;
    samples.push_back(cell.samples);
    shares.push_back(measured ? Json(std::round(double{cell.share} * 1e4) / 1e4) : Json());
    states.push_back(measured && cell.has_loss ? "partly_lost" : kStateNames[index_of(cell.state)]);
  }
  return {{"samples", std::move(samples)}, {"share", std::move(shares)}, {"state", std::move(states)}};
}

Json heatmap_json(const HeatSelection& selection, std::optional<Nanos> step) {
  const HeatGrid grid = lanes_of(selection, step, 1000);
  Json rows = Json::array();
  for (size_t row = 0; row < grid.cpus.size(); ++row) {
    rows.push_back({{"cpu", cpu_json(grid.cpus[row])}});
    rows.back().update(row_json(grid.row(row)));
  }
  Json result{{"start", unix_seconds(grid.start)},
              {"end", unix_seconds(grid.span().end)},
              {"step", to_seconds(grid.step)},
              {"wall_clock", selection.recording.has_wall_clock()},
              {"layer", kHeatLayerNames[index_of(selection.layer)]},
              {"full_value", grid.full_value},
              {"all", row_json(grid.combined())},
              {"rows", std::move(rows)}};
  result.update(caveats_json(caveats_in(selection.recording, selection.query)));
  return result;
}

int run_heatmap(const HeatmapArguments& arguments) {
  const auto step = duration_option("--step", arguments.step, 1ms);
  refuse_extensions(arguments.output, "svg|jpe?g|pdf|html?", "FILE.png");
  const auto layer =
      id_at<HeatLayer>(choice_among("--layer", arguments.layer.value_or("samples"), kHeatLayerNames));
  const OpenSelection opened(arguments);
  const HeatSelection selection{opened.recording, opened.query, opened.style, layer};
  selection.recording.check_output(arguments.output.value_or("-"));
  opened.need_times("heatmap");
  if (const std::string lacks = selection.recording.lacking_views(); !lacks.empty())
    print_warning(selection.recording.path() + ": " + lacks);
  if (arguments.json) {
    write_result(json_text(heatmap_json(selection, step)), arguments.output);
  } else if (arguments.output) {
    write_result(draw_heat_picture(heat_picture_of(selection, step)).png(), arguments.output);
  } else {
    write_result(heatmap_text(selection, step, arguments.subsecond));
  }
  opened.warn_of_caveats();
  return 0;
}

}  // namespace

Command heatmap_command() {
  const auto given = std::make_shared<HeatmapArguments>();
  std::vector<Option> options = given->options();
  options.insert(options.begin() + 1,
                 {
                     {"-o,--output", "FILE.png", "Write a picture", &given->output},
                     {"--subsecond", "", "In the terminal, add the subsecond heatmap, as with a single --cpu",
                      &given->subsecond},
                     {"--step", "TIME", "The length of a lane's cells (default: what fits)", &given->step},
                     {"--layer", "NAME", "samples (default), steal, iowait, interrupts, frequency or wait",
                      &given->layer},
                     {"--json", "", "Print the lanes' cells as JSON", &given->json},
                 });
  return {"heatmap", "Show when each CPU was busy: in the terminal, or as a picture", std::move(options),
          [given] { return run_heatmap(*given); }};
}

}  // namespace corescope
