#pragma once

#include <functional>
#include <string>

namespace corescope {

/// Prints "corescope: MESSAGE" on standard error, as one printable line.
void print_notice(const std::string& message);
void print_warning(const std::string& message);

/// Returns what `program` does, or prints what it throws and returns 2 for bad usage and 1 otherwise.
int run_reporting_errors(const std::function<int()>& program);

}  // namespace corescope
