#include "formats/text/console.h"

#include <cstdio>

#include "formats/error.h"
#include "formats/text/printable.h"

namespace corescope {

void print_notice(const std::string& message) {
  std::fputs(("corescope: " + printable(message) + "\n").c_str(), stderr);
}

void print_warning(const std::string& message) { print_notice("warning: " + message); }

int run_reporting_errors(const std::function<int()>& program) {
  try {
    return program();
  } catch (const UsageError& error) {
    print_notice(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    print_notice("out of memory; choose a smaller selection");
  } catch (const std::exception& error) {
    print_notice(error.what());
  }
  return 1;
}

}  // namespace corescope
