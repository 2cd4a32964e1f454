// The selection that an extract with context was made for, which its header's facts hold.
#pragma once

#include <map>

#include "answers/selection/selection.h"

namespace corescope {

/// Each of those facts has this before the name of a flag.
inline constexpr std::string_view kSavedFactPrefix = "saved ";

/// The facts from which `saved_selection` gives `query` again.
std::map<std::string, std::string> selection_as_facts(const Query& query, const Recording& recording);

/// Empty unless the recording is one extract that has a selection which resolves.
SelectionText saved_selection(const Recording& recording);

/// `given`, with the saved selection if it selects nothing itself. A zone or an import option selects
/// nothing.
SelectionText given_or_saved(const SelectionText& given, const Recording& recording);

}  // namespace corescope
