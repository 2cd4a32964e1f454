#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// What is selected, and what ran in it. A click on a function sets `pattern`, and one on a thread the
/// filter.
void draw_details_panel(Document& document, Rect rect, std::string& pattern);

}  // namespace corescope
