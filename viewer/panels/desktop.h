#pragma once

#include <cstdint>
#include <string>

#include "formats/picture/image.h"

namespace corescope {

enum class Shortcut : uint8_t {
  whole_recording,
  zoom_to_selection,
  zoom_in,
  zoom_out,
  earlier,
  later,
  previous_cpu,
  next_cpu,
  search,
  go_to,
  back_out,
  copy_stacks,
  layer_busy,
  layer_user,
  layer_kernel,
  layer_softirq,
};

/// What the panels need beyond Dear ImGui. Tests draw frames with one that has no screen.
class Desktop {
 public:
  virtual ~Desktop() = default;

  /// Replaces the picture in `texture`, or makes one if that is null, and returns it as an ImTextureID.
  virtual void* upload(void* texture, const Image& image) = 0;

  /// True if it was pressed for this frame, outside any text field.
  virtual bool pressed(Shortcut shortcut) const = 0;

  virtual void set_title(const std::string& title) = 0;
};

}  // namespace corescope
