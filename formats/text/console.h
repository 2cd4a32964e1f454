#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace corescope {

/// Prints "corescope: MESSAGE" on standard error, as one printable line. An address loses its user and its
/// query.
void print_notice(const std::string& message);
void print_warning(const std::string& message);

/// Shows how far long work has come, in a line that the next one overwrites, if standard error is a terminal.
/// With no `total`, `done` is shown as bytes.
void show_progress(const std::string& subject, uint64_t done, uint64_t total);
/// Call before anything else is printed.
void end_progress();

/// Returns what `program` does, or prints what it throws and returns 2 for bad usage and 1 otherwise.
int run_reporting_errors(const std::function<int()>& program);

}  // namespace corescope
