#pragma once

#include "formats/report/report.h"

namespace corescope {

/// The JSON that the page's scripts draw from. It has no "<", so no name can end the element that holds it.
std::string report_data(const Report& report);

}  // namespace corescope
