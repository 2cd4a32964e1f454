#pragma once

#include "analysis/recording/recording.h"
#include "recorder/record.h"

namespace corescope {

/// Records into memory for the options' duration. Null if that has ended before it had anything.
std::shared_ptr<const Recording> sample_into_memory(const RecordOptions& options, const WarningSink& warn,
                                                    const std::stop_token& stop = {});

}  // namespace corescope
