#include "cli/output/heat_report.h"

#include "analysis/views/caveats.h"
#include "analysis/views/hot_spot.h"
#include "cli/selection_options.h"
#include "formats/picture/heat_painting.h"
#include "formats/text/quantities.h"

namespace corescope {

HeatGrid lanes_of(const HeatSelection& selection, std::optional<Nanos> step, size_t columns) {
  const Query& query = selection.query;
  return build_layer_grid(selection.recording, query, selection.layer, query.span,
                          step.value_or(step_for(selection.recording, query, query.span, columns)),
                          HeatRows::each_cpu);
}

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

HeatPicture heat_picture_of(const HeatSelection& selection, std::optional<Nanos> step) {
  HeatPicture picture{selection_title(selection.recording, selection.query, selection.style),
                      "",
                      selection.style,
                      lanes_of(selection, step, kHeatPlotWidth),
                      {}};
  constexpr size_t kSeconds = kHeatPlotWidth / 2;
  const HeatGrid& lanes = picture.lanes;
  picture.layer = describe_layer(selection.layer, selection.query, lanes);
  if (lanes.columns > kHeatPlotWidth)
    throw Error("--step gives more cells than the picture has pixels; give a longer one, or none");
  if (const auto hottest = hottest_place(lanes); hottest && lanes.cpus.size() > 1) {
    picture.plots.push_back(subsecond_of(selection, {lanes.cpus[hottest->row]}, lanes, kSeconds, 0ns));
  }
  picture.plots.push_back(subsecond_of(selection, selection.query.cpus, lanes, kSeconds, 0ns));
  picture.notes = describe_caveats(caveats_in(selection.recording, selection.query));
  return picture;
}

}  // namespace corescope
