// What shares the lanes' time axis.
#pragma once

#include "formats/picture/heat_layout.h"
#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

float counter_tracks_height(const TracksJob::Answer& answer);
/// The items of a menu that chooses them.
void add_counter_items(TrackKinds& kinds);
void draw_counter_tracks(const Document& document, const TracksJob::Answer& answer, Rect rect,
                         const TimeScale& scale);
/// Kernel log lines, the user's marks and the user's notes. A click on a mark selects its second.
void draw_marks(Document& document, Rect strip, const TimeScale& scale);

}  // namespace corescope
