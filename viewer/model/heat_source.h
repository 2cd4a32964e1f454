#pragma once

#include "analysis/views/layers.h"
#include "viewer/model/background_job.h"
#include "viewer/model/live_recording.h"

namespace corescope {

struct GridRequest {
  Question question;
  HeatLayer layer = HeatLayer::samples;
  WallInterval span;
  Nanos step = 1s;
  HeatRows rows = HeatRows::each_cpu;

  bool operator==(const GridRequest&) const = default;
};

using GridJob = BackgroundJob<GridRequest, HeatGrid>;

/// The latest answers, which may be of an earlier view.
struct Heat {
  std::shared_ptr<const GridJob::Answer> base;
  std::shared_ptr<const GridJob::Answer> matches;  ///< Of the search; null with none.

  bool is_usable() const { return base && base->error.empty(); }
  const HeatGrid& grid() const { return base->result; }
  bool operator==(const Heat&) const = default;
};

/// Computes one heatmap, and where in it the functions of a search ran.
class HeatSource {
 public:
  HeatSource(const NoteSink& warn, const std::function<void()>& wake);

  /// `search` is a valid RE2, or empty.
  Heat ask(GridRequest request, const std::string& search);
  bool busy() const { return base_.busy() || matches_.busy(); }

 private:
  GridJob base_;
  GridJob matches_;
};

/// The row of a CPU, or the combined one for none; empty if the grid lacks the CPU.
std::optional<size_t> row_in(const HeatGrid& grid, std::optional<CpuId> cpu);

}  // namespace corescope
