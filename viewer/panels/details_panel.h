#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/desktop.h"
#include "viewer/panels/notes_section.h"

namespace corescope {

/// What is selected, what explains it and what ran in it. A click on a function sets the search, and one on a
/// thread the filter.
void draw_details_panel(Document& document, Desktop& desktop, Rect rect, NotesSection& notes,
                        StatusLine& status);

}  // namespace corescope
