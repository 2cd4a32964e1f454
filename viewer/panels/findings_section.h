// The parts of the selection's panel that explain it. Each takes its room off the top.
#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

void draw_cause(Rect& room, Document& document);
/// What was found, in full, and the other checks in a line each.
void draw_findings(Rect& room, Document& document);
/// The most unusual ones, each with its chain.
void draw_waits(Rect& room, const Document& document);

}  // namespace corescope
