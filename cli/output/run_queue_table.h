#pragma once

#include "formats/text/table.h"
#include "recorder/host/run_queue.h"

namespace corescope {

Table run_queue_table(const RunQueue& queue);

}  // namespace corescope
