// What shares the lanes' time axis.
#pragma once

#include "formats/picture/heat_layout.h"
#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

void draw_counter_tracks(const Document& document, const TracksJob::Answer& answer, Rect rect,
                         const TimeScale& scale);
/// Kernel log lines and the user's marks. A click on one selects its second.
void draw_marks(Document& document, Rect strip, const TimeScale& scale);

}  // namespace corescope
