#include "formats/picture/palette.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace corescope {

Colour mix(Colour from, Colour to, float amount) {
  const auto blend = [amount](uint8_t a, uint8_t b) {
    return static_cast<uint8_t>(a + static_cast<int>(static_cast<float>(b - a) * amount));
  };
  return {blend(from.red, to.red), blend(from.green, to.green), blend(from.blue, to.blue),
          blend(from.alpha, to.alpha)};
}

Colour heat_colour(float share) {
  // The first stop stands apart from idle, so that one sample in a long cell still shows.
  static constexpr std::array kStops = {rgb(0x2c2652), rgb(0x5a2480), rgb(0x962d7c), rgb(0xd0485e),
                                        rgb(0xf37a34), rgb(0xfbb42e), rgb(0xfbf08c)};
  if (!(share > 0)) return rgb(0x1c2233);
  const float position = std::min(share, 1.0F) * (kStops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(position), kStops.size() - 2);
  return mix(kStops[stop], kStops[stop + 1], position - static_cast<float>(stop));
}

Colour growth_colour(double growth) {
  return mix(rgb(0xd5d8de), growth < 0 ? rgb(0x58a0f0) : rgb(0xf7705c),
             static_cast<float>(growth < 0 ? -growth : growth));
}

Colour process_colour(Pid pid, Pid tid) {
  static constexpr std::array kHues = {rgb(0xf0b350), rgb(0xd3d456), rgb(0x84cf62),
                                       rgb(0x4fd0a4), rgb(0x4cc6e6), rgb(0x6fa2f7),
                                       rgb(0xa590f5), rgb(0xd98ae8), rgb(0xf593bd)};
  // Multiples of the golden ratio spread most evenly.
  const auto spread = [](Pid number) {
    return static_cast<float>(std::fmod(std::abs(number * 0.618033988749895), 1));
  };
  const float position = spread(pid < 0 ? tid : pid) * (kHues.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(position), kHues.size() - 2);
  return mix(mix(kHues[stop], kHues[stop + 1], position - static_cast<float>(stop)), rgb(0xffffff),
             pid < 0 ? 0 : 0.45F * spread(tid - pid));
}

Colour flame_colour(const FlameName& name) {
  const float shade = static_cast<float>(XXH32(name.text.data(), name.text.size(), 0) % 256) / 255;
  switch (name.role) {
    case FrameRole::user: return mix(rgb(0xf08e56), rgb(0xf5cb62), shade);
    case FrameRole::kernel: return mix(rgb(0x6ea5e6), rgb(0x9ccdf2), shade);
    case FrameRole::jit: return mix(rgb(0x63c39b), rgb(0xa5dfb4), shade);
    case FrameRole::inlined: return mix(rgb(0xf3cfae), rgb(0xf7e6bd), shade);
    case FrameRole::python: return mix(rgb(0xb49af0), rgb(0xd2c0f8), shade);
    case FrameRole::java: return mix(rgb(0x84c850), rgb(0xbce27c), shade);
    case FrameRole::javascript: return mix(rgb(0x3fc4c4), rgb(0x8ae2da), shade);
    case FrameRole::thread: return rgb(0xc5cad6);
    case FrameRole::note: break;
  }
  return rgb(0x98a0b0);
}

}  // namespace corescope
