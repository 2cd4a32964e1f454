#pragma once

#include "analysis/recording/recording.h"

namespace corescope {

/// As `open_recording`, for a path and options that a user gave. It warns of options that changed nothing.
Recording open_as_given(const std::string& path, const ImportOptions& options, const NoteSink& warn);

}  // namespace corescope
