#pragma once

#include "analysis/recording/recording.h"
#include "answers/selection/selection.h"

namespace corescope {

/// A spike is searched for in the minutes around it, and the checks of its cause look around that.
inline constexpr Nanos kWidestReach = 5min;

/// As `open_recording`, for a path and options from a command line. It warns of flags that change nothing.
/// Of a fleet, it opens the host that `text` names; from a database, only the selected time and `reach` on
/// each side of it.
Recording open_as_given(const std::string& path, const SelectionText& text, const ImportOptions& options,
                        const NoteSink& warn, Nanos reach = kWidestReach,
                        const Wording& words = shell_wording());

/// Whether the side before of a comparison must be opened on its own: a database gives only the time that is
/// asked for.
bool is_fetched_apart(const std::string& path, const SelectionText& base);

}  // namespace corescope
