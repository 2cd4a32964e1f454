#pragma once

namespace corescope {

/// Every key and gesture. True after a click beside it.
bool draw_help_overlay();

}  // namespace corescope
