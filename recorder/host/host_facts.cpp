#include "recorder/host/host_facts.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/utsname.h>

#include <filesystem>

#include "formats/bytes/file.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "recorder/host/proc_files.h"

namespace corescope {
namespace {

std::vector<CpuId> cpus_in(std::string_view list) {
  return parse_cpu_list(trimmed(list)).value_or(std::vector<CpuId>());
}

std::string time_zone_name() {
  std::error_code error;
  std::string name;
  RE2::PartialMatch(std::filesystem::read_symlink("/etc/localtime", error).string(), "zoneinfo/(.+)", &name);
  return name;
}

Nanos time_namespace_offset() {
  int64_t seconds = 0;
  int64_t nanoseconds = 0;
  RE2::PartialMatch(read_value("/proc/self/timens_offsets"), R"(monotonic\s+(-?\d+)\s+(\d+))", &seconds,
                    &nanoseconds);
  return seconds * 1s + Nanos(nanoseconds);
}

}  // namespace

std::map<std::string, std::string> read_host_facts(const HostPaths& paths) {
  utsname names{};
  ::uname(&names);
  // Only the first CPU's entry: the kernel may interrupt each CPU to make its own.
  const std::string cpuinfo = File::open_regular(paths.proc + "/cpuinfo").read_at(0, 512);
  std::map<std::string, std::string> facts = {
      {"hostname", names.nodename},
      {"kernel", names.release},
      {"architecture", names.machine},
      {"boot_id", read_value(paths.proc + "/sys/kernel/random/boot_id")},
      {"cpu_model", std::string(field_of(cpuinfo, "model name"))},
      {"time_zone", time_zone_name()},
  };
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

OnlineCpus::OnlineCpus(const HostPaths& paths)
    : list_(File::open(paths.sys + "/devices/system/cpu/online", O_RDONLY)) {}

std::vector<CpuId> OnlineCpus::read() const { return cpus_in(list_.read_at(0, 4096)); }

std::vector<CpuId> present_cpus(const HostPaths& paths) {
  return cpus_in(read_value(paths.sys + "/devices/system/cpu/present"));
}

MonoTime sample_clock_now() {
  static const Nanos offset = time_namespace_offset();
  return std::chrono::steady_clock::now() - offset;
}

ClockPair read_clocks() {
  // Being preempted between the readings would look like a step of the wall clock.
  for (int attempt = 0;; ++attempt) {
    const ClockPair pair{sample_clock_now(), std::chrono::system_clock::now()};
    if (sample_clock_now() - pair.mono < 100us || attempt == 10) return pair;
  }
}

}  // namespace corescope
