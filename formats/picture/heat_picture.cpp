#include "formats/picture/heat_picture.h"

#include <fmt/core.h>

#include <ranges>

#include "formats/picture/heat_painting.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr int kPlotLeft = 84;
constexpr int kPlotRight = kPlotLeft + kHeatPlotWidth;
constexpr int kPictureWidth = kPlotRight + 44;
constexpr int kTitleHeight = 48;
constexpr int kNoteHeight = 20;
constexpr int kHeadingHeight = 32;
constexpr int kAxisHeight = 52;
constexpr int kFoldedHeight = 250;
constexpr int kCombinedLaneHeight = 22;
constexpr float kLabelSize = 14;

/// Draws the parts of the picture from the top down.
class PictureDrawer {
 public:
  PictureDrawer(const HeatPicture& picture, Image& image) : picture_(picture), image_(image) {}

  void note(const std::string& text) {
    image_.write(text, kPlotLeft, top_ + (kNoteHeight / 2), kLostColour, kLabelSize);
    top_ += kNoteHeight;
  }

  void heading(const std::string& text, float full_share) {
    const int middle = top_ + (kHeadingHeight / 2);
    image_.write(text, kPlotLeft, middle, kText, 16);
    int right = kPlotRight;
    const auto label = [&](std::string_view words) {
      image_.write(words, right, middle, kDimText, kLabelSize, 1);
      right -= text_width(words, kLabelSize) + 6;
    };
    for (const LegendEntry& entry : kHeatLegend | std::views::reverse) {
      label(entry.label);
      image_.fill({right - 16, middle - 7, right, middle + 7}, kLine);
      paint_cell(image_, {right - 15, middle - 6, right - 1, middle + 6}, entry.cell);
      right -= 30;
    }
    label(scale_label(full_share, picture_.layer));
    constexpr int kRampWidth = 120;
    for (int step = kRampWidth; step > 0; --step, --right) {
      image_.fill({right - 1, middle - 6, right, middle + 6},
                  heat_colour(static_cast<float>(step) / kRampWidth));
    }
    right -= 6;
    label("0");
    top_ += kHeadingHeight;
  }

  void lanes(int lane_height) {
    const HeatGrid& grid = picture_.lanes;
    const std::vector<int> edges = column_edges(grid, grid.span(), kPlotLeft, kHeatPlotWidth);
    const auto lane = [&](size_t row, int height, const std::string& label) {
      paint_lane(image_, edges, top_, top_ + height - (height > 5 ? 1 : 0), grid.row(row));
      image_.write(label, kPlotLeft - 8, top_ + (height / 2), kDimText, kLabelSize, 1);
      top_ += height;
    };
    lane(grid.cpus.size(), kCombinedLaneHeight, "all");
    const auto labelled_every = static_cast<size_t>((13 + lane_height - 1) / lane_height);
    for (size_t row = 0; row < grid.cpus.size(); ++row) {
      lane(row, lane_height, row % labelled_every == 0 ? cpu_label(grid.cpus[row]) : "");
    }
    time_axis(grid.span(), 0ns);
  }

  void subsecond(const SubsecondPlot& plot) {
    const auto seconds = static_cast<int>(plot.grid.span().length() / 1s);
    paint_folded(image_, kPlotLeft, top_, {plot.grid.start, seconds, kHeatPlotWidth, kFoldedHeight},
                 plot.grid, plot.grid.cpus.size(), plot.full_share);
    for (int fifth = 0; fifth <= 5; ++fifth) {
      const int y = top_ + kFoldedHeight - (fifth * kFoldedHeight / 5);
      image_.fill({kPlotLeft - 4, y, kPlotLeft, y + 1}, kDimText);
      image_.write(fmt::format("{} ms", fifth * 200), kPlotLeft - 8, y, kDimText, kLabelSize, 1);
    }
    top_ += kFoldedHeight;
    time_axis(plot.grid.span(), 1s);
  }

 private:
  void time_axis(WallInterval span, Nanos shortest) {
    const TimeScale scale{span, kHeatPlotWidth};
    for (const AxisTick& tick : axis_ticks(span, std::max(shortest, scale.length_of(100)), picture_.style)) {
      const int x = kPlotLeft + static_cast<int>(scale.x_of(tick.time));
      image_.fill({x, top_, x + 1, top_ + 5}, kDimText);
      image_.write(tick.label, x, top_ + 15, kDimText, kLabelSize, 0.5F);
    }
    image_.write(fmt::format("time ({})", picture_.style.zone_name(span.start)), (kPlotLeft + kPlotRight) / 2,
                 top_ + 34, kDimText, kLabelSize, 0.5F);
    top_ += kAxisHeight;
  }

  const HeatPicture& picture_;
  Image& image_;
  int top_ = kTitleHeight;
};

}  // namespace

Image draw_heat_picture(const HeatPicture& picture) {
  const auto cpus = static_cast<int>(picture.lanes.cpus.size());
  const int lane_height = std::clamp(1260 / std::max(cpus, 1), 3, cpus > 32 ? 13 : 22);
  const auto plots = static_cast<int>(picture.plots.size());
  const auto notes = static_cast<int>(picture.notes.size());
  Image image(kPictureWidth,
              kTitleHeight + (notes * kNoteHeight) + kCombinedLaneHeight + (cpus * lane_height) +
                  (plots * kFoldedHeight) + ((plots + 1) * (kHeadingHeight + kAxisHeight)),
              kPanel);
  image.write(picture.title, kPlotLeft, 26, kText, 20);
  PictureDrawer drawer(picture, image);
  for (const std::string& note : picture.notes) drawer.note(note);
  drawer.heading(fmt::format("CPUs, in cells of {}", format_duration(picture.lanes.step)), 1);
  drawer.lanes(lane_height);
  for (const SubsecondPlot& plot : picture.plots) {
    drawer.heading(
        fmt::format("{}: a column a second, in cells of {}", plot.title, format_duration(plot.grid.step)),
        plot.full_share);
    drawer.subsecond(plot);
  }
  return image;
}

}  // namespace corescope
