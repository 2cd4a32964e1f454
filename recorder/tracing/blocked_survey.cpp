#include "recorder/tracing/blocked_survey.h"

#include <fmt/core.h>

#include <thread>

#include "formats/text/scanning.h"
#include "recorder/host/proc_files.h"

namespace corescope {

std::vector<BlockedTask> find_blocked_tasks(const HostPaths& paths, const std::vector<CpuId>& cpus) {
  constexpr int kProcessorField = 39;
  std::vector<BlockedTask> found;
  for (const Pid pid : list_processes(paths)) {
    for (const Pid tid : list_threads(paths, pid)) {
      const std::string stat = read_value(fmt::format("{}/{}/task/{}/stat", paths.proc, pid, tid));
      const auto cpu = parse_number<uint32_t>(stat_field(stat, kProcessorField));
      if (stat_field(stat, 3) != "D" || !cpu || !std::ranges::binary_search(cpus, CpuId{*cpu})) continue;
      const size_t name = stat.find('(') + 1;
      found.push_back({{tid, stat.substr(name, stat.rfind(')') - name)}, CpuId{*cpu}});
    }
  }
  return found;
}

std::future<std::vector<BlockedTask>> survey_blocked_tasks(const HostPaths& paths, std::vector<CpuId> cpus) {
  std::packaged_task<std::vector<BlockedTask>()> task(
      [paths, cpus = std::move(cpus)] { return find_blocked_tasks(paths, cpus); });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

}  // namespace corescope
