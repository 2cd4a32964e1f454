#pragma once

#include "formats/model/workload.h"

namespace corescope {

std::string encode_workloads(const StoredWorkloads& workloads);

/// An entry takes the place of an earlier one for the same cgroup.
void decode_workloads(std::string_view bytes, StoredWorkloads& workloads);

}  // namespace corescope
