#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "formats/error.h"
#include "formats/text/scanning.h"
#include "recorder/counters/kernel_file.h"
#include "recorder/host/pid_namespace.h"
#include "recorder/host/proc_files.h"

namespace corescope {
namespace {

constexpr size_t kMostProcesses = 12;
constexpr size_t kMostThreads = 128;
constexpr Nanos kTaskInterval = 5s;

std::string policy_in(std::string_view stat) {
  constexpr std::array<std::string_view, 8> kPolicies = {"other", "fifo", "rr",       "batch",
                                                         "",      "idle", "deadline", "ext"};
  const size_t policy = parse_number<size_t>(stat_field(stat, 41)).value_or(kPolicies.size());
  if (policy >= kPolicies.size()) return {};
  const bool is_real_time = policy == 1 || policy == 2;
  return fmt::format("{} {}{}", kPolicies[policy], is_real_time ? "" : "nice ",
                     stat_field(stat, is_real_time ? 40 : 19));
}

/// In KiB, from whole lines of numa_maps.
void add_memory_by_node(std::string_view maps, std::map<std::string, uint64_t>& nodes) {
  while (!maps.empty()) {
    std::string_view line = take_until(maps, '\n');
    const uint64_t page = parse_number<uint64_t>(line.substr(line.rfind('=') + 1)).value_or(0);
    for (std::string_view word; !(word = take_word(line)).empty();) {
      const std::string_view key = take_until(word, '=');
      if (key.starts_with('N') && parse_number<uint32_t>(key.substr(1)))
        nodes[std::string(key.substr(1))] += parse_number<uint64_t>(word).value_or(0) * page;
    }
  }
}

std::map<std::string, uint64_t> memory_by_node(const std::string& path) {
  std::map<std::string, uint64_t> nodes;
  std::string text;
  File::open(path, O_RDONLY).read_pieces([&](std::string_view piece) {
    const size_t whole = text.append(piece).rfind('\n') + 1;
    add_memory_by_node(std::string_view(text).substr(0, whole), nodes);
    text.erase(0, whole);
  });
  return nodes;
}

/// The position in each file that is open for writing, by descriptor and path. It asks no file system.
std::map<std::pair<uint32_t, std::string>, uint64_t> written_files(const std::string& folder) {
  constexpr size_t kMostDescriptors = 256;
  std::map<std::pair<uint32_t, std::string>, uint64_t> files;
  constexpr size_t kLongestPath = 256;
  // Not listed whole: a server may have a million.
  std::error_code error;
  size_t seen = 0;
  for (std::filesystem::directory_iterator entry(folder + "fd", error), end;
       !error && entry != end && seen++ < kMostDescriptors; entry.increment(error)) {
    const uint32_t descriptor = parse_number<uint32_t>(entry->path().filename().string()).value_or(0);
    std::error_code gone;
    const std::string path =
        std::filesystem::read_symlink(entry->path(), gone).string().substr(0, kLongestPath);
    if (!path.starts_with('/') || path.starts_with("/proc/") || path.starts_with("/sys/") ||
        (path.starts_with("/dev/") && !path.starts_with("/dev/shm/")))
      continue;
    const std::string info = read_value(fmt::format("{}fdinfo/{}", folder, descriptor));
    const auto position = number_after(info, "pos");
    if (position && (parse_number<uint32_t>(field_of(info, "flags"), 8).value_or(0) & 3) != 0)
      files[{descriptor, path}] = *position;
  }
  return files;
}

/// Looks at a task when it is first seen busy, again at the next turn, and then every few seconds while it
/// stays busy.
class ProcessReader {
 public:
  explicit ProcessReader(const CounterOptions& options)
      : proc_(options.paths.proc),
        nodes_(numbered_entries(options.paths.sys + "/devices/system/node", "node")),
        reads_any_map_(options.costly.numa_maps) {
    if (!proc_has_our_pids()) throw Error("{} belongs to another pid namespace", proc_);
  }

  void read(SourceTurn& turn) {
    const MonoTime now = turn.reading.span.end;
    for (const BusyThread& thread : turn.busy) {
      if (threads_.size() < kMostThreads && threads_.try_emplace({thread.tid, thread.comm}, now).second)
        read_thread(thread, turn);
      if (processes_.size() < kMostProcesses || processes_.contains(thread.pid)) {
        Process& process = processes_[thread.pid];
        std::string name = fmt::format("{} {}", thread.pid, thread.process);
        if (name != process.name) process.memory_due = now;  // An exec has replaced its memory.
        process.name = std::move(name);
        process.is_busy = true;
      }
    }
    std::erase_if(threads_, [now](const auto& entry) { return now - entry.second + 1500ms > kTaskInterval; });
    for (auto entry = processes_.begin(); entry != processes_.end();) {
      Process& process = entry->second;
      const bool is_due = turn.is_last || process.looks < 2 || now - process.read_at + 500ms > kTaskInterval;
      const bool stays = !is_due || (read_process_counters(entry->first, process, turn) &&
                                     (std::exchange(process.is_busy, false) || process.looks < 2));
      entry = stays ? std::next(entry) : processes_.erase(entry);
    }
    if (nodes_.size() > 1 && !reads_any_map_)
      turn.left_out =
          "the memory on each node is not read for processes above 64 MiB, since that stalls them; "
          "`record --also-read numa_maps` reads it";
  }

 private:
  struct Process {
    std::string name;
    std::string started;  ///< Tells it from a later one of its number.
    MonoTime read_at;
    MonoTime memory_due;
    unsigned looks = 0;
    bool is_busy = false;
    Growth calls, bytes;
    std::map<std::pair<uint32_t, std::string>, uint64_t> files;
  };

  void read_thread(const BusyThread& thread, SourceTurn& turn) const {
    const std::string folder = fmt::format("{}/{}/task/{}/", proc_, thread.pid, thread.tid);
    const std::string cpus(field_of(read_value(folder + "status"), "Cpus_allowed_list"));
    const std::string policy = policy_in(read_value(folder + "stat"));
    const std::string name = fmt::format("{} {}", thread.tid, thread.comm);
    if (!cpus.empty()) turn.reading.add_text({Metric::thread_affinity, kUnknownCpu, name}, cpus);
    if (!policy.empty()) turn.reading.add_text({Metric::thread_policy, kUnknownCpu, name}, policy);
  }

  /// False if it has gone.
  bool read_process_counters(Pid pid, Process& process, SourceTurn& turn) const {
    const MonoTime now = turn.reading.span.end;
    const std::string folder = fmt::format("{}/{}/", proc_, pid);
    // The main thread's own, since the process's sums all threads with interrupts off.
    const std::string stat = read_value(fmt::format("{}task/{}/stat", folder, pid));
    const std::string started(stat_field(stat, 22));
    if (stat.empty() || (std::exchange(process.started, started) != started && process.looks != 0))
      return false;
    if (now >= process.memory_due) read_memory(folder, stat, process, turn.reading);
    Reading reading{{std::exchange(process.read_at, now), now}, {}, {}};
    const std::string io = read_value(folder + "io");
    const auto calls = number_after(io, "syscw");
    const auto bytes = number_after(io, "wchar");
    reading.add({Metric::write_calls, kUnknownCpu, process.name}, calls ? process.calls.to(*calls) : calls);
    reading.add({Metric::write_bytes, kUnknownCpu, process.name}, bytes ? process.bytes.to(*bytes) : bytes);
    if (bytes > 0U && reading.values.back().number != 0U) read_files(folder, process, reading);
    if (process.looks++ != 0) turn.others.push_back(std::move(reading));
    return true;
  }

  static void read_files(const std::string& folder, Process& process, Reading& reading) {
    constexpr size_t kMostFiles = 8;
    const auto before = std::exchange(process.files, written_files(folder));
    std::map<std::string, uint64_t> grown;
    for (const auto& [file, position] : process.files) {
      const auto last = before.find(file);
      grown[file.second] += last == before.end() ? 0 : position - std::min(position, last->second);
    }
    std::vector<std::pair<std::string, uint64_t>> files(grown.begin(), grown.end());
    std::ranges::stable_sort(files, std::greater(), [](const auto& file) { return file.second; });
    files.resize(std::min(files.size(), kMostFiles));
    for (const auto& [path, bytes] : files)
      reading.add({Metric::file_bytes, kUnknownCpu, process.name, path}, bytes);
  }

  void read_memory(const std::string& folder, std::string_view stat, Process& process,
                   Reading& reading) const {
    const uint64_t resident = parse_number<uint64_t>(stat_field(stat, 24)).value_or(0) *
                              static_cast<uint64_t>(::sysconf(_SC_PAGESIZE) / 1024);
    if (resident == 0) return;
    if (nodes_.size() < 2) {
      reading.add({Metric::process_memory, kUnknownCpu, process.name,
                   std::to_string(nodes_.empty() ? 0 : nodes_.front())},
                  resident);
      return;
    }
    // numa_maps walks all page tables with the process's map locked: about 20 ms for each gigabyte.
    constexpr uint64_t kHarmlessKibibytes = uint64_t{64} << 10;
    if (resident > kHarmlessKibibytes && !reads_any_map_) {
      reading.add({Metric::process_memory, kUnknownCpu, process.name, std::string(kUnknownNode)}, resident);
      return;
    }
    process.memory_due = reading.span.end + 10s + static_cast<int64_t>(resident >> 20) * 10s;
    for (const auto& [node, size] : memory_by_node(folder + "numa_maps"))
      reading.add({Metric::process_memory, kUnknownCpu, process.name, node}, size);
  }

  std::string proc_;
  std::vector<uint32_t> nodes_;
  bool reads_any_map_;
  /// Also by name: a program such as chrt or taskset changes a thread and then execs.
  std::map<std::pair<Pid, std::string>, MonoTime> threads_;
  std::map<Pid, Process> processes_;
};

}  // namespace

CounterSource process_source(const CounterOptions& options) { return source_of<ProcessReader>(options); }

}  // namespace corescope
