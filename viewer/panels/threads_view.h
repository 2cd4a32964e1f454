#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/drawing.h"

namespace corescope {

/// The processes, threads and cgroups of the profile. A click on one makes it a filter, or ends that.
void draw_threads_view(Document& document, Rect plot, Rect headings);

/// "nginx  812".
std::string thread_title(const ThreadShare& thread);
void toggle_thread_filter(Query& filter, const ThreadShare& thread);

}  // namespace corescope
