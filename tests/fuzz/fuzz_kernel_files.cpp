// Any bytes as a file of /proc, /sys or /dev on a fake host. The input's first line names the file. The rest
// is its content, and each form feed begins what the file holds a second later.

#include "formats/bytes/compression.h"
#include "formats/bytes/file.h"
#include "formats/segment/counters_section.h"
#include "formats/text/scanning.h"
#include "recorder/counters/source_set.h"
#include "recorder/host/permissions.h"
#include "recorder/host/proc_files.h"
#include "recorder/host/run_queue.h"
#include "recorder/marks/kernel_log.h"
#include "tests/fuzz/expect.h"
#include "tests/support/fake_host.h"

namespace corescope {
namespace {

constexpr Pid kFakePid = 7;
constexpr size_t kMostTurns = 4;

/// The files that are written to the fake host, each with the source of counters that reads it, if one does.
/// mountinfo is not among them, since the paths in it would lead out of the fake host.
const std::map<std::string, std::string, std::less<>> kSourceOfFile = {
    {"proc/stat", "cpu"},
    {"proc/schedstat", "schedstat"},
    {"proc/interrupts", "interrupts"},
    {"proc/softirqs", "softirqs"},
    {"proc/pressure/cpu", "pressure"},
    {"proc/diskstats", "disks"},
    {"proc/sys/kernel/osrelease", "cpufreq"},
    {"proc/7/io", "processes"},
    {"proc/7/numa_maps", "processes"},
    {"proc/7/task/7/stat", "processes"},
    {"proc/7/task/7/status", "processes"},
    {"proc/7/task/7/maps", ""},
    {"proc/7/status", ""},
    {"proc/self/status", ""},
    {"sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", "cpufreq"},
    {"sys/devices/system/cpu/cpu0/cpuidle/state0/time", "cpuidle"},
    {"sys/devices/system/node/node0/numastat", "numa"},
    {"sys/fs/cgroup/cgroup.stat", "memcg"},
    {"sys/fs/cgroup/pod0/app0/cpu.max", "cgroups"},
    {"sys/fs/cgroup/pod0/app0/cpu.stat", "cgroups"},
};

/// A host with two nodes and one process.
struct HostWithProcess : FakeHost {
  HostWithProcess() : FakeHost(2, 2, 1) {
    write("sys/devices/system/node/node1/numastat", "numa_hit 0\nnuma_miss 0\n");
    write("proc/7/status", "State:\tR (running)\nPPid:\t1\nThreads:\t1\n");
    write("proc/7/task/7/comm", "shop\n");
    write("proc/7/task/7/stat", "7 (shop) R 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 300 4096000 250\n");
  }
};

void parse_as_every_text(std::string_view text) {
  if (const auto mark = parse_kernel_record(text))
    expect(mark->level < 8 && mark->text.size() <= kMaxMarkBytes, "a mark keeps to its limits");
  for (const CpuId cpu : {CpuId{0}, CpuId{1}}) parse_sched_debug(text, cpu);
  parse_code_mappings(text, kFakePid);
  parse_cgroup(text);
  mount_point_of(text, "cgroup2");
  field_of(text, "State");
  stat_field(text, 39);
}

void read_fake_process(const HostPaths& paths) {
  read_process(paths, kFakePid, std::make_shared<MemoryShare>(size_t{64} << 10));
  is_alive(paths, kFakePid);
  process_tree(paths, std::array{Pid{1}});
  read_run_queue(paths, CpuId{0});
  explain_refusal(read_permissions(paths), /*whole_machine=*/true);
}

/// Whatever a source makes of its file, a reader of the segment must accept, so nothing is caught here.
void count_and_store(const FakeHost& host, const std::string& file, std::string_view source,
                     std::string_view contents) {
  const CounterOptions options{.paths = host.paths(), .limits_cost = false};
  std::vector<SourceKind> kinds = counter_sources(options);
  std::erase_if(kinds, [source](const SourceKind& kind) { return kind.name != source; });
  MonoTime now(1h);
  SourceSet sources(options, kinds, [&now] { return now; });
  static Compressor compressor(1, 17);
  CountersEncoder encoder;
  CountersDecoder decoder(MetricSet().set(), {MonoTime(), MonoTime(2h)});
  for (size_t turn = 0; turn < kMostTurns; ++turn, now += 1s) {
    if (turn == 0 || !contents.empty()) host.write(file, take_until(contents, '\f'));
    const auto readings =
        sources.read({{kFakePid, kFakePid, "shop", "shop", "/pod0/app0"}}, turn + 1 == kMostTurns);
    if (!readings.empty())
      decoder.decode(encoder.encode(readings, now, compressor), now, [](const StoredReading&) {});
  }
}

void read_kernel_file(std::string_view input) {
  const auto known = kSourceOfFile.find(take_until(input, '\n'));
  if (known == kSourceOfFile.end()) {
    parse_as_every_text(input);
    return;
  }
  static const HostWithProcess host;
  const auto& [file, source] = *known;
  const std::string original = read_file(host.paths().proc + "/../" + file).value_or("");
  host.write(file, input);
  if (file.starts_with("proc/7/") || file.starts_with("proc/self/")) read_fake_process(host.paths());
  if (!source.empty()) count_and_store(host, file, source, input);
  host.write(file, original);
}

}  // namespace
}  // namespace corescope

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  corescope::read_kernel_file({reinterpret_cast<const char*>(data), size});
  return 0;
}
