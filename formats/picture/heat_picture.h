#pragma once

#include <string>
#include <vector>

#include "formats/model/heat_grid.h"
#include "formats/picture/image.h"
#include "formats/text/time_style.h"

namespace corescope {

/// The width of the plots in a heat picture, which bounds the columns that are worth computing.
inline constexpr int kHeatPlotWidth = 1280;

struct SubsecondPlot {
  std::string title;
  HeatGrid grid;  ///< Whole seconds, in cells that divide a second.
  float full_share = 1;
};

struct HeatPicture {
  std::string title;
  std::string layer;  ///< What the colours count, such as "busy".
  TimeStyle style;
  HeatGrid lanes;
  std::vector<SubsecondPlot> plots;
  std::vector<std::string> notes;  ///< Each gets a line below the title.
};

Image draw_heat_picture(const HeatPicture& picture);

}  // namespace corescope
