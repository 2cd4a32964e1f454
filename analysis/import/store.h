#pragma once

#include "analysis/import/import.h"
#include "analysis/views/overview.h"

namespace corescope {

/// Imports files into the recording in `folder`, which is made if need be, and says what was added.
/// If it throws, nothing has changed.
Overview import_into_folder(const std::vector<std::string>& paths, const std::string& folder,
                            ImportOptions options, const WarningSink& warn);

}  // namespace corescope
