#pragma once

#include "formats/picture/palette.h"

namespace corescope {

/// Heatmaps and flame graphs keep their own colours in both, so that a colour always means the same.
struct Theme {
  Colour background, panel, line, text, dim, accent, lost, match, found;
};

inline constexpr Theme kDarkTheme{kBackground, kPanel,      kLine,        kText,        kDimText,
                                  kAccent,     kLostColour, kMatchColour, rgb(0xfbb42e)};
inline constexpr Theme kLightTheme{rgb(0xe9ecf1), rgb(0xffffff), rgb(0xcdd3dd), rgb(0x1a1e26), rgb(0x596273),
                                   rgb(0x1565c0), rgb(0x00798a), rgb(0xa81ca8), rgb(0xb4500a)};

const Theme& theme();
void set_theme(const Theme& chosen);

}  // namespace corescope
