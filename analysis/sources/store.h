#pragma once

#include "analysis/import/import.h"
#include "analysis/recording/recording.h"

namespace corescope {

/// Imports files into the recording in `folder`, which is made if need be, and returns what was added.
/// Counters may be added while a recorder writes there. If it throws, nothing has changed.
Recording import_into_folder(const std::vector<std::string>& paths, const std::string& folder,
                             ImportOptions options, const NoteSink& warn);

}  // namespace corescope
