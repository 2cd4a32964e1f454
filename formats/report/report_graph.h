// A flame graph, cut to the room that a report has for it.
#pragma once

#include <optional>

#include "formats/model/flame_difference.h"

namespace corescope {

/// A C++ name can take 16 KB, and nobody reads more of one than this.
inline constexpr size_t kLongestReportName = 240;

/// About what a name adds to a page.
size_t report_bytes_of(const FlameName& name);

struct ReportFrame {
  uint32_t name = 0;
  uint32_t depth = 0;
  FlameValue value;
  BeforeAndAfter sides;  ///< Only in a difference.
};

/// A row of the table beside a graph.
struct ReportFunction {
  FlameName name;
  double size = 0;  ///< Of its bar, from -1 to 1.
  std::string value, detail;
};

struct ReportGraph {
  std::string tab;
  std::string summary;  ///< With no frames, it says why.
  std::vector<std::string> notes;
  std::vector<ReportFunction> functions;

  std::vector<FlameName> names;
  std::vector<ReportFrame> frames;  ///< In pre-order.
  size_t frames_left_out = 0;
  bool weight_is_time = false;
  std::string_view counted_noun;
  std::optional<DifferenceUnit> unit;  ///< Only of a difference.
};

/// Each keeps the widest frames that fit in about `bytes` of a page, with their names.
ReportGraph widest_frames(const FlameTree& tree, size_t bytes);
ReportGraph widest_frames(const FlameDifference& difference, size_t bytes);

}  // namespace corescope
