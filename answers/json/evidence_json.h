#pragma once

#include "analysis/explain/evidence.h"
#include "answers/json/values.h"

namespace corescope {

/// An object. Shares are in percent, numbers have two decimals, and unknown is null.
Json evidence_json(const FindingEvidence& evidence);

}  // namespace corescope
