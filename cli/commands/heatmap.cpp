#include "analysis/views/heatmap.h"

#include <nlohmann/json.hpp>

#include "analysis/views/hot_spot.h"
#include "analysis/views/layers.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/output/terminal_heatmap.h"
#include "cli/selection_options.h"
#include "formats/picture/heat_painting.h"
#include "formats/picture/heat_picture.h"
#include "formats/text/console.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct HeatSelection : OpenSelection {
  using OpenSelection::OpenSelection;
  HeatLayer layer = HeatLayer::samples;
};

struct HeatmapArguments : RecordingArguments {
  OptionText output, step, layer;
  bool subsecond = false;
  bool json = false;
};

HeatGrid lanes_of(const HeatSelection& selection, std::optional<Nanos> step, size_t columns) {
  const Query& query = selection.query;
  return build_layer_grid(selection.recording, query, selection.layer, query.span,
                          step.value_or(step_for(selection.recording, query, query.span, columns)),
                          HeatRows::each_cpu);
}

/// The whole selection if it has at most `seconds`, and otherwise that many around its hottest moment.
SubsecondPlot subsecond_of(const HeatSelection& selection, const std::vector<CpuId>& cpus,
                           const HeatGrid& lanes, size_t seconds, Nanos shortest_step) {
  Query query = selection.query;
  query.cpus = cpus;
  SubsecondPlot plot{describe_cpus(cpus), {}, 1};
  WallInterval span{floor_to(query.span.start, 1s), ceil_to(query.span.end, 1s)};
  if (const Nanos room = static_cast<int64_t>(seconds) * 1s; span.length() > room) {
    const auto hottest = hottest_place(lanes);
    const WallTime moment =
        hottest ? spike_around(selection.recording, query, lanes.cell_span(hottest->column)).start
                : span.start;
    span.start = std::clamp(floor_to(moment - room / 3, 1s), span.start, span.end - room);
    span.end = span.start + room;
    plot.title += fmt::format(", {} around the hottest moment", format_duration(room));
  }
  const Nanos step = std::max(shortest_step, subsecond_step(selection.recording, query));
  plot.grid =
      build_layer_grid(selection.recording, query, selection.layer, span, step, HeatRows::combined_only);
  if (cpus.size() != 1) plot.full_share = fitted_full_share(plot.grid.combined());
  return plot;
}

std::string heatmap_png(const HeatSelection& selection, std::optional<Nanos> step) {
  HeatPicture picture{selection.title(), "", selection.style, lanes_of(selection, step, kHeatPlotWidth), {}};
  constexpr size_t kSeconds = kHeatPlotWidth / 2;
  const HeatGrid& lanes = picture.lanes;
  picture.layer = describe_layer(selection.layer, selection.query, lanes);
  if (lanes.columns > kHeatPlotWidth)
    throw Error("--step gives more cells than the picture has pixels; give a longer one, or none");
  if (const auto hottest = hottest_place(lanes); hottest && lanes.cpus.size() > 1) {
    picture.plots.push_back(subsecond_of(selection, {lanes.cpus[hottest->row]}, lanes, kSeconds, 0ns));
  }
  picture.plots.push_back(subsecond_of(selection, selection.query.cpus, lanes, kSeconds, 0ns));
  return draw_heat_picture(picture).png();
}

std::string heatmap_text(const HeatSelection& selection, std::optional<Nanos> step, bool subsecond) {
  const TerminalLook look = TerminalLook::of_standard_output();
  const HeatGrid lanes = lanes_of(selection, step, look.plot_columns());
  const std::string layer = describe_layer(selection.layer, selection.query, lanes);
  std::string text = fmt::format("{}\n\nCells of {}\n{}{}", selection.title(), format_duration(lanes.step),
                                 lanes_text(lanes, selection.style, look), legend_text(layer, 1, look));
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
  return {{"start", unix_seconds(grid.start)},
          {"end", unix_seconds(grid.span().end)},
          {"step", to_seconds(grid.step)},
          {"wall_clock", selection.recording.has_wall_clock()},
          {"layer", kHeatLayerNames[index_of(selection.layer)]},
          {"full_value", grid.full_value},
          {"all", row_json(grid.combined())},
          {"rows", std::move(rows)}};
}

int run_heatmap(const HeatmapArguments& arguments) {
  const auto step = duration_option("--step", arguments.step, 1ms);
  refuse_extensions(arguments.output, "svg|jpe?g|pdf|html?", "FILE.png");
  const auto layer =
      choice_option("--layer", arguments.layer, {kHeatLayerNames.begin(), kHeatLayerNames.end()});
  HeatSelection selection(arguments);
  selection.layer = id_at<HeatLayer>(std::ranges::find(kHeatLayerNames, layer.value_or("samples")) -
                                     kHeatLayerNames.begin());
  selection.recording.check_output(arguments.output.value_or("-"));
  selection.need_times("heatmap");
  if (const std::string lacks = selection.recording.lacking_views(); !lacks.empty())
    print_warning(selection.recording.path() + ": " + lacks);
  if (arguments.json) {
    write_result(json_text(heatmap_json(selection, step)), arguments.output);
  } else if (arguments.output) {
    write_result(heatmap_png(selection, step), arguments.output);
  } else {
    write_result(heatmap_text(selection, step, arguments.subsecond));
  }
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
