#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The processes, threads, cgroups and pods of the selection. A click adds one to the filter, or takes it
/// out. The others stay in the lists.
void draw_threads_view(Document& document, Rect plot, Rect headings);

/// "nginx  812".
std::string thread_title(const ThreadShare& thread);
void toggle_thread(Document& document, const ThreadShare& thread);

}  // namespace corescope
