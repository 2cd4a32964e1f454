#include "recorder/host/pid_namespace.h"

#include <filesystem>

#include "recorder/host/proc_files.h"

namespace corescope {

bool is_in_pid_namespace(const HostPaths& paths) {
  // The first namespace has a fixed number: PROC_PID_INIT_INO.
  std::error_code error;
  const std::string name = std::filesystem::read_symlink(paths.proc + "/self/ns/pid", error);
  return !error && name != "pid:[4026531836]";
}

bool proc_has_our_pids() {
  // The list begins with our number in the namespace of /proc, and ends with that in our own.
  static const bool is_ours =
      field_of(read_value("/proc/self/status"), "NSpid").find('\t') == std::string_view::npos;
  return is_ours;
}

}  // namespace corescope
