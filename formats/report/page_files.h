// The parts of a report that are the same in each.
#pragma once

#include <string>
#include <string_view>

namespace corescope {

/// With "{{name}}" wherever a report puts something of its own.
std::string_view report_template();
std::string_view report_style();
std::string report_script();

}  // namespace corescope
