#include "recorder/events/core_pmus.h"

#include <linux/perf_event.h>

#include <algorithm>

#include "formats/bytes/file.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {

std::vector<CorePmu> read_core_pmus(const HostPaths& paths) {
  std::vector<CorePmu> pmus;
  const std::string devices = paths.sys + "/bus/event_source/devices/";
  for (const std::string& name : list_folder(devices)) {
    const auto cpus = parse_cpu_list(read_value(devices + name + "/cpus"));
    const auto type = parse_number<uint32_t>(read_value(devices + name + "/type"));
    if (cpus && !cpus->empty() && type) pmus.push_back({*type, *cpus});
  }
  if (pmus.size() < 2) pmus.clear();
  return pmus;
}

std::optional<EventEncoding> encoding_on(CpuId cpu, EventEncoding event, std::span<const CorePmu> pmus) {
  for (const CorePmu& pmu : pmus) {
    const bool here = std::ranges::binary_search(pmu.cpus, cpu);
    if (event.type == pmu.type && !here) return std::nullopt;
    if (here && (event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE)) {
      event.config |= uint64_t{pmu.type} << PERF_PMU_TYPE_SHIFT;
    }
  }
  return event;
}

}  // namespace corescope
