#include "recorder/host/proc_files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "formats/text/scanning.h"
#include "symbolizer/process/address_space.h"

namespace corescope {
namespace {

std::vector<Pid> numbers_in(const std::string& folder) {
  std::vector<Pid> numbers;
  for (const std::string& name : list_folder(folder)) {
    if (const auto number = parse_number<Pid>(name)) numbers.push_back(*number);
  }
  return numbers;
}

/// Not the stat file: that waits for a process in exec, whose file may not answer.
std::string status_of(const HostPaths& paths, Pid pid) {
  return read_value(fmt::format("{}/{}/status", paths.proc, pid));
}

Pid parent_in(std::string_view status) { return parse_number<Pid>(field_of(status, "PPid")).value_or(-1); }

/// What the process table takes for each.
constexpr size_t kBytesPerMapping = 320;
constexpr size_t kBytesPerThread = 256;

/// Past this, a snapshot takes only what its share has room for. Nearly all are smaller.
constexpr size_t kAlwaysAllowedBytes = size_t{128} << 10;

bool claim_more(MemoryClaim& claim, size_t bytes) {
  if (claim.bytes() >= kAlwaysAllowedBytes) return claim.grow(bytes);
  claim.resize(claim.bytes() + bytes);
  return true;
}

size_t bytes_of(const MmapRecord& mapping) { return kBytesPerMapping + mapping.path.size(); }

void drop_smaller_half(ProcessSnapshot& process) {
  std::ranges::stable_sort(process.mappings, std::greater(), &MmapRecord::length);
  for (const size_t half = process.mappings.size() / 2; process.mappings.size() > half;
       process.mappings.pop_back())
    process.claim->resize(process.claim->bytes() - bytes_of(process.mappings.back()));
  process.is_partial = true;
}

/// Picks the executable mappings from the lines of a maps file.
class CodeMappingParser {
 public:
  explicit CodeMappingParser(Pid pid) : pid_(pid) {}

  /// Memory that borders on a file's data may be that file's code, moved onto huge pages before we came. It
  /// is then given twice, as its records would have: as the file's, and as what it is now.
  void parse(std::string_view lines, const std::function<void(MmapRecord)>& take) {
    while (!lines.empty()) {
      const bool is_code = parse_line(take_until(lines, '\n'));
      const bool is_file = current_.path.starts_with('/') && !may_hold_moved_code(current_.path);
      const bool is_adjacent = previous_.start + previous_.length == current_.start;
      // Before the first page of a file there can be none of it.
      if (is_previous_unexplained_ && is_adjacent && is_file && current_.file_offset >= previous_.length) {
        take(as_part_of(current_, previous_));
        take(previous_);
      }
      is_previous_unexplained_ = is_code && may_hold_moved_code(current_.path);
      if (is_previous_unexplained_ && is_adjacent && is_previous_file_) {
        take(as_part_of(previous_, current_));
        is_previous_unexplained_ = false;
      }
      if (is_code) take(current_);
      is_previous_file_ = is_file;
      std::swap(previous_, current_);
    }
  }

 private:
  static MmapRecord as_part_of(MmapRecord file, const MmapRecord& memory) {
    file.file_offset += memory.start - file.start;
    file.start = memory.start;
    file.length = memory.length;
    return file;
  }

  /// True if it is executable.
  bool parse_line(std::string_view line) {
    const auto number = [&line](char separator, int base) {
      return parse_number<uint64_t>(take_until(line, separator), base).value_or(0);
    };
    current_.pid = pid_;
    current_.start = number('-', 16);
    current_.length = number(' ', 16) - current_.start;
    const bool is_code = take_until(line, ' ').find('x') != std::string_view::npos;
    current_.file_offset = number(' ', 16);
    current_.identity.device_major = static_cast<uint32_t>(number(':', 16));
    current_.identity.device_minor = static_cast<uint32_t>(number(' ', 16));
    current_.identity.inode = number(' ', 10);
    current_.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    return is_code;
  }

  Pid pid_;
  MmapRecord previous_;
  MmapRecord current_;
  bool is_previous_file_ = false;
  bool is_previous_unexplained_ = false;
};

void read_mappings(const std::string& path, ProcessSnapshot& process) {
  // Past this many, neighbouring anonymous mappings become one, as they do in the process table.
  constexpr size_t kManyMappings = 1024;
  std::vector<MmapRecord>& all = process.mappings;
  const File maps = File::open(path, O_RDONLY);
  process.is_forbidden = !maps && errno == EACCES;
  std::string text;
  const auto take = [&](MmapRecord mapping) {
    if (all.size() >= kManyMappings && !process.is_partial && mapping.path.empty() &&
        all.back().path.empty()) {
      all.back().length = mapping.start + mapping.length - all.back().start;
      return;
    }
    if (!claim_more(*process.claim, bytes_of(mapping))) {
      drop_smaller_half(process);
      process.claim->resize(process.claim->bytes() + bytes_of(mapping));
    }
    all.push_back(std::move(mapping));
  };
  CodeMappingParser parser(process.pid);
  maps.read_pieces([&](std::string_view piece) {
    const size_t whole = text.append(piece).rfind('\n') + 1;
    parser.parse(std::string_view(text).substr(0, whole), take);
    text.erase(0, whole);
  });
}

}  // namespace

std::string_view field_of(std::string_view text, std::string_view name) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (trimmed(take_until(line, ':')) == name) return trimmed(line);
  }
  return {};
}

std::string_view stat_field(std::string_view stat, int number) {
  // The comm may hold anything, so the fields are counted from its closing bracket, the last in the file.
  stat.remove_prefix(stat.rfind(')') + 1);
  for (int field = 2; field < number; ++field) take_until(stat, ' ');
  return trimmed(take_until(stat, ' '));
}

std::vector<MmapRecord> parse_code_mappings(std::string_view maps, Pid pid) {
  std::vector<MmapRecord> mappings;
  CodeMappingParser(pid).parse(maps,
                               [&mappings](MmapRecord mapping) { mappings.push_back(std::move(mapping)); });
  return mappings;
}

std::string parse_cgroup(std::string_view text) {
  std::string_view best;
  int best_rank = -1;
  while (!text.empty()) {
    std::string_view path = take_until(text, '\n');
    take_until(path, ':');
    const std::string controllers = fmt::format(",{},", take_until(path, ':'));
    int rank = 1;
    if (path == "/") {
      rank = 0;
    } else if (controllers == ",,") {
      rank = 4;
    } else if (controllers == ",name=systemd,") {
      rank = 3;
    } else if (controllers.find(",cpu,") != std::string::npos) {
      rank = 2;
    }
    if (rank <= best_rank) continue;
    best = path;
    best_rank = rank;
  }
  return std::string(best);
}

std::string mount_point_of(std::string_view mountinfo, std::string_view type) {
  const std::string marker = fmt::format(" - {} ", type);
  while (!mountinfo.empty()) {
    std::string_view line = take_until(mountinfo, '\n');
    if (line.find(marker) == std::string_view::npos) continue;
    for (int field = 1; field < 5; ++field) take_until(line, ' ');
    return std::string(take_until(line, ' '));
  }
  return {};
}

std::vector<Pid> list_processes(const HostPaths& paths) { return numbers_in(paths.proc); }

std::vector<Pid> list_threads(const HostPaths& paths, Pid pid) {
  return numbers_in(fmt::format("{}/{}/task", paths.proc, pid));
}

std::optional<ProcessSnapshot> read_process(const HostPaths& paths, Pid pid,
                                            const std::shared_ptr<MemoryShare>& share) {
  const std::string status = status_of(paths, pid);
  if (status.empty()) return std::nullopt;
  ProcessSnapshot process{
      .pid = pid, .parent = parent_in(status), .claim = std::make_shared<MemoryClaim>(share)};
  // A main thread that has exited has no maps, and the next thread then has them.
  int attempts = field_of(status, "Kthread") == "1" ? 0 : 2;
  for (const Pid tid : field_of(status, "Threads") == "1" ? std::vector{pid} : list_threads(paths, pid)) {
    if (!claim_more(*process.claim, kBytesPerThread) && !process.threads.empty()) {
      process.is_partial = true;
      break;
    }
    const std::string folder = fmt::format("{}/{}/task/{}/", paths.proc, pid, tid);
    auto comm = read_file(folder + "comm");
    if (!comm || comm->empty()) continue;
    comm->pop_back();
    process.threads.push_back({pid, tid, false, std::move(*comm)});
    if (process.mappings.empty() && attempts-- > 0) read_mappings(folder + "maps", process);
  }
  return process;
}

bool is_alive(const HostPaths& paths, Pid pid) {
  const std::string status = status_of(paths, pid);
  // A main thread that has exited before the others is a zombie too.
  return !status.empty() &&
         (!field_of(status, "State").starts_with('Z') || field_of(status, "Threads") != "1");
}

std::vector<Pid> process_tree(const HostPaths& paths, std::span<const Pid> roots) {
  std::multimap<Pid, Pid> children;
  for (const Pid pid : list_processes(paths)) {
    if (std::ranges::find(roots, pid) != roots.end()) continue;
    children.emplace(parent_in(status_of(paths, pid)), pid);
  }
  std::vector<Pid> tree(roots.begin(), roots.end());
  for (size_t next = 0; next < tree.size(); ++next) {
    while (const auto child = children.extract(tree[next])) tree.push_back(child.mapped());
  }
  return tree;
}

}  // namespace corescope
