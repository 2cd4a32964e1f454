#include "cli/top/core_strips.h"

#include "analysis/views/heatmap.h"

namespace corescope {

void CoreStrips::read(const Inquiry& inquiry, WallInterval seconds) {
  Query query = query_;
  query.span = seconds;
  std::vector<uint64_t> most;
  for (const SampleKind kind :
       {SampleKind::user, SampleKind::kernel, SampleKind::softirq, SampleKind::guest}) {
    query.kinds = only(kind) & query_.kinds;
    const HeatGrid grid = build_heat_grid(inquiry, query, seconds, 1s, HeatRows::each_cpu);
    most.resize(grid.cpus.size() * grid.columns);
    for (size_t place = 0; place < most.size(); ++place) {
      const HeatCell& part = grid.cells[place];
      StripCell& cell = cells_[grid.time_of(place % grid.columns)][grid.cpus[place / grid.columns]];
      cell.busy = {0, part.share + (kind == SampleKind::user ? 0 : cell.busy.share), part.state,
                   part.has_loss};
      if (part.samples > most[place]) std::tie(most[place], cell.kind) = std::pair(part.samples, kind);
    }
  }
}

void CoreStrips::show(const Inquiry& inquiry, Query query, WallInterval seconds) {
  query.cpus.clear();
  query.span = {};
  if (std::exchange(query_, query) != query) cells_.clear();
  if (read_until_ != inquiry.recording.span().end)
    cells_.erase(cells_.lower_bound(floor_to(read_until_, 1s)), cells_.end());
  read_until_ = inquiry.recording.span().end;
  std::erase_if(cells_, [seconds](const auto& second) { return !seconds.contains(second.first); });
  WallInterval missing = seconds;
  while (!missing.empty() && cells_.contains(missing.start)) missing.start += 1s;
  while (!missing.empty() && cells_.contains(missing.end - 1s)) missing.end -= 1s;
  if (!missing.empty()) read(inquiry, missing);
}

StripCell CoreStrips::at(CpuId cpu, WallTime second) const {
  const auto cells = cells_.find(second);
  return cells != cells_.end() && cells->second.contains(cpu) ? cells->second.at(cpu) : StripCell{};
}

}  // namespace corescope
