// What the lanes, the subsecond heatmaps and the wall share.
#pragma once

#include <functional>

#include "formats/picture/heat_painting.h"
#include "viewer/model/document.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// All that decides a heatmap's picture, beside its size and the theme.
struct HeatContent {
  Heat heat;
  WallInterval view;
  std::vector<CpuId> cpus;
  std::shared_ptr<const TicksJob::Answer> ticks;

  bool operator==(const HeatContent&) const = default;
};

/// The numbers of the pictures. Those of the subsecond heatmaps follow the last.
enum class HeatPictureId : uint8_t { lanes, wall, combined, first_cpu };

/// A heatmap's picture, painted again only when what it shows has changed.
class HeatTexture {
 public:
  /// One that `stretches` is painted no wider than `kWidestPicture`.
  explicit HeatTexture(size_t picture, bool stretches = false) : picture_(picture), stretches_(stretches) {}

  static constexpr float kWidestPicture = 1600;

  void draw(Desktop& desktop, Rect rect, const HeatContent& content,
            const std::function<void(Image&)>& paint);

 private:
  size_t picture_;
  bool stretches_;
  void* texture_ = nullptr;
  HeatContent content_;
  Colour panel_;
  Image image_{0, 0, {}};
};

/// The left button on the latest mouse area.
struct Gesture {
  enum class Kind : uint8_t { none, click, drag, drop };
  Kind kind = Kind::none;
  ImVec2 from;  ///< Both are relative to the area.
  ImVec2 to;
};

Gesture read_gesture(Rect area);
/// Selects what a drag or a drop covers.
void select_dragged(Document& document, Gesture::Kind kind, Selection selection);
/// The wheel and the other buttons on the latest mouse area, with the pointer at `x` in it. False during a
/// pan.
bool pan_and_zoom(Document& document, const TimeScale& scale, float x);

/// For a legend: "busy", "steal" or "of 12,000 interrupts/s".
std::string layer_text(const Document& document, const Heat& heat);
/// Of one CPU, or of all together.
void show_cell_tooltip(const Document& document, const Heat& heat, std::optional<CpuId> cpu, WallTime time,
                       const std::string& hint = {});
/// The swatches of the cells that have no heat, ending at the right of `rect`, from which they take their
/// room.
void draw_state_legend(Rect& rect, std::span<const LegendEntry> entries = kHeatLegend);

/// The selection, if it is of `cpus`, in a folded heatmap at `corner`; during a replay, its window.
void outline_in_seconds(const Document& document, ImVec2 corner, const FoldedScale& scale,
                        std::optional<CpuId> cpu);
/// Moves the seconds that are shown by the wheel.
void scroll_seconds(Document& document, const FoldedScale& scale);

}  // namespace corescope
