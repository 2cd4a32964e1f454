#pragma once

#include <map>

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "formats/model/heat_grid.h"

namespace corescope {

/// One core in one second.
struct StripCell {
  HeatCell busy;
  SampleKind kind = SampleKind::idle;  ///< The one with most of that.
};

/// The cells of the seconds that are shown. Each is read once, however often they scroll.
class CoreStrips {
 public:
  /// `seconds` are whole. It takes the threads and the event of `query`, on all CPUs.
  void show(const Inquiry& inquiry, Query query, WallInterval seconds);
  StripCell at(CpuId cpu, WallTime second) const;

 private:
  void read(const Inquiry& inquiry, WallInterval seconds);

  Query query_;
  /// The second that holds this was not whole when it was read.
  WallTime read_until_;
  std::map<WallTime, std::map<CpuId, StripCell>> cells_;
};

}  // namespace corescope
