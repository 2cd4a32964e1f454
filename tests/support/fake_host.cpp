#include "tests/support/fake_host.h"

#include <fmt/format.h>

#include <fstream>

namespace corescope {
namespace {
std::string group_folder(size_t group) {
  return fmt::format("sys/fs/cgroup/pod{}/app{}/", group / 100, group);
}
}  // namespace

FakeHost::FakeHost(size_t cpus, size_t interrupts, size_t cgroups)
    : cpus_(cpus), interrupts_(interrupts), cgroups_(cgroups) {
  write("proc/self/mountinfo",
        fmt::format("30 1 0:26 / {}/fs/cgroup rw - cgroup2 cgroup2 rw\n", paths().sys));
  write("sys/fs/cgroup/cgroup.stat", fmt::format("nr_descendants {}\nnr_dying_descendants 7\n", cgroups));
  for (const char* list : {"present", "online"})
    write(fmt::format("sys/devices/system/cpu/{}", list), fmt::format("0-{}\n", cpus - 1));
  for (size_t cpu = 0; cpu < cpus; ++cpu) {
    const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}/", cpu);
    write(folder + "cpufreq/cpuinfo_max_freq", "3500000\n");
    write(folder + "cpufreq/scaling_governor", "schedutil\n");
    for (int state = 0; state < 3; ++state)
      write(fmt::format("{}cpuidle/state{}/name", folder, state), fmt::format("C{}\n", state + 1));
  }
  for (size_t line = 0; line < interrupts; ++line)
    write(fmt::format("proc/irq/{}/smp_affinity_list", line), fmt::format("{}\n", line % cpus));
  for (size_t group = 0; group < cgroups; ++group) {
    write(group_folder(group) + "cpu.max", "50000 100000\n");
    write(group_folder(group) + "cpu.stat", "usage_usec 0\nnr_throttled 0\nthrottled_usec 0\n");
  }
  advance();
}

void FakeHost::write(const std::string& name, std::string_view text) const {
  const std::filesystem::path path = root_.path() + "/" + name;
  std::filesystem::create_directories(path.parent_path());
  // Not truncated first: ext4 would wait for the disk.
  std::ofstream(path, std::filesystem::exists(path) ? std::ios::in : std::ios::out) << text;
  std::filesystem::resize_file(path, text.size());
}

uint64_t FakeHost::grown(const std::string& counter, uint64_t least, uint64_t most) {
  return counters_[counter] += least + (random_() % (most - least + 1));
}

void FakeHost::advance_cpus() {
  std::string stat = "cpu  0 0 0 0 0 0 0 0 0 0\n";
  std::string schedstat = "version 15\ntimestamp 1\n";
  for (size_t cpu = 0; cpu < cpus_; ++cpu) {
    const auto of = [&](std::string_view name, uint64_t least, uint64_t most) {
      return grown(fmt::format("{} {}", name, cpu), least, most);
    };
    stat += fmt::format("cpu{} {} 0 {} {} {} 0 {} 0 0 0\n", cpu, of("usr", 20, 40), of("sys", 5, 15),
                        of("idle", 50, 66), of("iowait", 0, 1), of("soft", 0, 2));
    schedstat += fmt::format("cpu{} 0 0 0 0 0 0 0 {} {}\n", cpu, of("wait", 1'000'000, 20'000'000),
                             of("slices", 500, 3000));
    const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}/", cpu);
    write(folder + "cpufreq/scaling_cur_freq", fmt::format("{}\n", 2'400'000 + (random_() % 600'000)));
    for (int state = 0; state < 3; ++state)
      write(fmt::format("{}cpuidle/state{}/time", folder, state),
            fmt::format("{}\n", of(std::to_string(state), 100'000, 300'000)));
  }
  write("proc/stat",
        stat + fmt::format("ctxt {}\nprocs_running 5\nprocs_blocked 1\n", grown("ctxt", 9000, 9000)));
  write("proc/schedstat", schedstat);
}

void FakeHost::advance_interrupts() {
  std::string heading = "     ";
  for (size_t cpu = 0; cpu < cpus_; ++cpu) heading += fmt::format("      CPU{:<2}", cpu);
  const auto row = [this](const std::string& label, uint64_t most, std::optional<size_t> only,
                          std::string_view tail) {
    std::string text = fmt::format("\n{:>4}:", label);
    for (size_t cpu = 0; cpu < cpus_; ++cpu)
      text += fmt::format(
          " {:10}", only.value_or(cpu) == cpu ? grown(fmt::format("{} {}", label, cpu), most / 2, most) : 0);
    return text.append(tail);
  };
  std::string hard = heading;
  for (size_t line = 0; line < interrupts_; ++line)
    hard += row(std::to_string(line), line % 2 == 0 ? 2000 : 0, line % cpus_,
                fmt::format("  PCI-MSI {}-edge      eth0-rx-{}", line, line));
  for (const char* label : {"LOC", "RES", "CAL", "TLB"}) hard += row(label, 500, {}, "   Of the processor");
  write("proc/interrupts", hard + "\n");
  std::string soft = heading;
  for (const char* label : {"TIMER", "NET_RX", "SCHED", "RCU"}) soft += row(label, 400, {}, "");
  for (const char* label : {"HI", "NET_TX", "BLOCK", "IRQ_POLL", "TASKLET", "HRTIMER"})
    soft += row(label, 0, {}, "");
  write("proc/softirqs", soft + "\n");
}

void FakeHost::advance() {
  advance_cpus();
  advance_interrupts();
  for (const std::string name : {"cpu", "io", "memory"})
    write("proc/pressure/" + name,
          fmt::format("some avg10=0.00 total={}\nfull avg10=0.00 total=0\n", grown(name, 25'000, 25'000)));
  write("sys/devices/system/node/node0/numastat",
        fmt::format("numa_hit {}\nnuma_miss {}\n", grown("hit", 5000, 9000), grown("miss", 30, 30)));
  write("proc/diskstats",
        fmt::format(" 8 0 sda 0 0 0 0 {} 0 0 {} 0 {} {}\n", grown("writes", 200, 200),
                    grown("write time", 800, 800), grown("busy", 300, 300), grown("queue", 800, 800)));
  for (size_t group = 0; group < cgroups_; group += 10) {
    write(
        group_folder(group) + "cpu.stat",
        fmt::format("usage_usec {}\nnr_throttled {}\nthrottled_usec {}\n",
                    grown(group_folder(group), 50'000, 200'000), group == 0 ? grown("throttles", 10, 10) : 0,
                    group == 0 ? grown("throttled", 400'000, 400'000) : 0));
  }
}

}  // namespace corescope
