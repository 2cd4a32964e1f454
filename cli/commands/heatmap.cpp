#include <nlohmann/json.hpp>

#include "answers/heatmap_answer.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/output/terminal_heatmap.h"
#include "cli/selection_options.h"
#include "formats/text/choices.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct HeatmapArguments : RecordingArguments {
  OptionText output, step, layer;
  bool subsecond = false;
  bool json = false;
};

HeatmapRequest terminal_request(HeatLayer layer, std::optional<Nanos> step, bool subsecond,
                                const TerminalLook& look) {
  // Twenty rows fit a terminal.
  constexpr Nanos kTerminalStep = 50ms;
  using enum HeatmapRequest::Subsecond;
  return {layer,        step, look.plot_columns(), subsecond ? selected_cpus : none, look.plot_columns(),
          kTerminalStep};
}

std::string heatmap_text(const HeatmapAnswer& answer, const TimeStyle& style, const TerminalLook& look) {
  std::string text = fmt::format("{}\n\nCells of {}\n{}{}", answer.title, format_duration(answer.lanes.step),
                                 lanes_text(answer.lanes, style, look), legend_text(answer.legend, 1, look));
  for (const SubsecondPlot& plot : answer.plots) {
    text +=
        fmt::format("\n{}: a column a second, in cells of {}\n{}", plot.title,
                    format_duration(plot.grid.step), subsecond_text(plot.grid, plot.full_share, style, look));
    if (plot.full_share != 1) text += legend_text(answer.legend, plot.full_share, look);
  }
  return text;
}

int run_heatmap(const HeatmapArguments& arguments) {
  const auto step = duration_option("--step", arguments.step, 1ms);
  refuse_extensions(arguments.output, "svg|jpe?g|pdf|html?", "FILE.png");
  const auto layer =
      id_at<HeatLayer>(choice_among("--layer", arguments.layer.value_or("samples"), kHeatLayerNames));
  const OpenSelection opened(arguments, arguments.output);
  const AnswerScope& scope = opened.scope;
  HeatmapAnswer answer;
  if (arguments.json) {
    answer = answer_heatmap(scope, {layer, step});
    write_result(json_text(heatmap_json(answer)), arguments.output);
  } else if (arguments.output) {
    answer = answer_heatmap(scope, HeatmapRequest::for_picture(layer, step));
    write_result(heatmap_png(answer, scope), arguments.output);
  } else {
    const TerminalLook look = TerminalLook::of_standard_output();
    answer = answer_heatmap(
        scope, terminal_request(layer, step, arguments.subsecond || scope.query.cpus.size() == 1, look));
    write_result(heatmap_text(answer, scope.style, look));
  }
  print_remarks(answer);
  return 0;
}

}  // namespace

Command heatmap_command() {
  const auto given = std::make_shared<HeatmapArguments>();
  std::vector<Option> options = given->options_with_state();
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
