#pragma once

#include <string>

#include "formats/model/heat_grid.h"
#include "formats/text/time_style.h"

namespace corescope {

struct TerminalLook {
  size_t width = 100;
  bool colour = false;

  /// Follows standard output's terminal, COLUMNS and NO_COLOR.
  static TerminalLook of_standard_output();

  /// The cells that fit beside the labels.
  size_t plot_columns() const;
};

/// A line for each CPU, and one for all if there are several.
std::string lanes_text(const HeatGrid& grid, const TimeStyle& style, const TerminalLook& look);

/// The combined row, folded at each second.
std::string subsecond_text(const HeatGrid& grid, float full_share, const TimeStyle& style,
                           const TerminalLook& look);

std::string legend_text(const std::string& layer, float full_share, const TerminalLook& look);

}  // namespace corescope
