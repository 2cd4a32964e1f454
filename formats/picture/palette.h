#pragma once

#include <cstdint>

#include "formats/model/flame_tree.h"
#include "formats/model/ids.h"

// The colours of the window, the pictures and the terminal.

namespace corescope {

/// In memory as RGBA, which is what libpng, OpenGL and ImGui take.
struct Colour {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
  uint8_t alpha = 255;
  bool operator==(const Colour&) const = default;
};

constexpr Colour rgb(uint32_t hex) {
  return {static_cast<uint8_t>(hex >> 16), static_cast<uint8_t>(hex >> 8), static_cast<uint8_t>(hex)};
}

inline constexpr Colour kBackground = rgb(0x0f1115);
inline constexpr Colour kPanel = rgb(0x171a21);
inline constexpr Colour kLine = rgb(0x343a47);
inline constexpr Colour kText = rgb(0xe6e9ef);
inline constexpr Colour kDimText = rgb(0x9aa3b5);
inline constexpr Colour kAccent = rgb(0x6cb6ff);
inline constexpr Colour kLostColour = rgb(0x38d6e8);
inline constexpr Colour kNoTicksColour = rgb(0x8d939e);
inline constexpr Colour kRunnableColour = rgb(0xf7604f);
inline constexpr Colour kFlameText = rgb(0x14161a);
inline constexpr Colour kMatchColour = rgb(0xf078f0);

Colour mix(Colour from, Colour to, float amount);

/// From dark blue at 0 through purple and orange to pale yellow at 1. Lightness only rises, so the order
/// holds with any colour vision.
Colour heat_colour(float share);

/// Warm for native code, blue for the kernel, and a hue for each language, with a shade that depends only on
/// the name.
Colour flame_colour(const FlameName& name);

/// A hue for each process, far from those of the next few pids, and never the red of waiting for a CPU. Its
/// threads differ in their shade.
Colour process_colour(Pid pid, Pid tid);

/// From blue at -1 through grey to red at 1.
Colour growth_colour(double growth);

}  // namespace corescope
