#include "viewer/model/heat_source.h"

namespace corescope {
namespace {

GridJob::Compute grid_computer(const NoteSink& warn) {
  return [warn](const GridRequest& request, const std::stop_token& stop) {
    return build_layer_grid(Inquiry(*request.question.recording, warn, stop), request.question.query,
                            request.layer, request.span, request.step, request.rows);
  };
}

}  // namespace

HeatSource::HeatSource(const NoteSink& warn, const std::function<void()>& wake)
    : base_(grid_computer(warn), wake), matches_(grid_computer(warn), wake) {}

Heat HeatSource::ask(GridRequest request, const std::string& search) {
  base_.request(request);
  if (search.empty()) {
    matches_.cancel();
    return {base_.answer(), nullptr};
  }
  request.layer = HeatLayer::samples;
  request.question.query.search = search;
  matches_.request(request);
  const auto matches = matches_.answer();
  const bool is_current =
      matches && matches->error.empty() && matches->request.question.query.search == search;
  return {base_.answer(), is_current ? matches : nullptr};
}

std::optional<size_t> row_in(const HeatGrid& grid, std::optional<CpuId> cpu) {
  const auto found = cpu ? std::ranges::lower_bound(grid.cpus, *cpu) : grid.cpus.end();
  if (grid.cells.empty() || (cpu && (found == grid.cpus.end() || *found != *cpu))) return std::nullopt;
  return static_cast<size_t>(found - grid.cpus.begin());
}

}  // namespace corescope
