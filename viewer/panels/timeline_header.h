#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The timeline's buttons, what it lacks, and its legend.
void draw_timeline_header(Document& document, Rect line);

}  // namespace corescope
