#pragma once

#include "cli/output/results.h"
#include "recorder/host/diagnosis.h"

namespace corescope {

Json host_json(const EventProbes& probes, const std::vector<HostCheck>& checks);

}  // namespace corescope
