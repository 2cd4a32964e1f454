#include "recorder/host/permissions.h"

#include <fmt/core.h>
#include <linux/capability.h>

#include "formats/bytes/file.h"
#include "formats/text/scanning.h"
#include "recorder/host/proc_files.h"

namespace corescope {

Permissions read_permissions(const HostPaths& paths) {
  const std::string status = read_value(paths.proc + "/self/status");
  return {parse_number<int>(read_value(paths.proc + "/sys/kernel/perf_event_paranoid")),
          parse_number<uint64_t>(field_of(status, "CapEff"), 16).value_or(0)};
}

std::string explain_refusal(const Permissions& permissions, bool whole_machine) {
  if (!permissions.paranoid) return "this kernel has no perf events; boot one with CONFIG_PERF_EVENTS";
  const int paranoid = *permissions.paranoid;
  const int needed = whole_machine ? 0 : 2;
  if (permissions.has(CAP_SYS_ADMIN) || (paranoid <= 2 && permissions.has(CAP_PERFMON))) {
    return "a sandbox or security module forbids perf_event_open; run on the host, or give the container "
           "CAP_PERFMON and a seccomp profile that allows the call";
  }
  if (paranoid <= needed) {
    return "the process belongs to another user, or a sandbox forbids perf_event_open; run with sudo, on the "
           "host";
  }
  return fmt::format(
      "kernel.perf_event_paranoid is {}; run with sudo, or `sysctl kernel.perf_event_paranoid={}`{}",
      paranoid, needed,
      whole_machine && paranoid <= 2 ? ", or record only your own program with -p or -- COMMAND" : "");
}

}  // namespace corescope
