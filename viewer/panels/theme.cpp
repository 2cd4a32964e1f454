#include "viewer/panels/theme.h"

namespace corescope {
namespace {

Theme theme_in_use = kDarkTheme;

}  // namespace

const Theme& theme() { return theme_in_use; }
void set_theme(const Theme& chosen) { theme_in_use = chosen; }

}  // namespace corescope
