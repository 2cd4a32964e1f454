#include "recorder/host/live_machine.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "formats/text/scanning.h"
#include "recorder/host/foreign_root.h"
#include "recorder/host/host_facts.h"
#include "recorder/host/pid_namespace.h"
#include "recorder/host/proc_files.h"
#include "symbolizer/code/file_identity.h"
#include "symbolizer/elf/elf_file.h"

namespace corescope {
namespace {

WallTime wall_time_of(const timespec& time) {
  return WallTime(std::clamp<int64_t>(time.tv_sec, 0, kMaxTime / 1s) * 1s + Nanos(time.tv_nsec));
}

/// A time in the future comes from another clock than ours, and says nothing.
bool changed_since(const timespec& stamp, MonoTime mapped_at) {
  const ClockPair clocks = read_clocks();
  return WallInterval{clocks.to_wall(mapped_at), clocks.wall}.contains(wall_time_of(stamp));
}

WallTime start_time_in(std::string_view stat) {
  timespec uptime{};
  ::clock_gettime(CLOCK_BOOTTIME, &uptime);
  const Nanos tick = Nanos(1s) / ::sysconf(_SC_CLK_TCK);
  const Nanos age = wall_time_of(uptime).time_since_epoch() -
                    parse_number<int64_t>(stat_field(stat, 22)).value_or(0) * tick;
  return std::chrono::system_clock::now() - age;
}

/// True if a link of /proc leads to the mapping's path, as seen from some root folder.
bool names_file(const std::string& link, const MmapRecord& mapping) {
  std::error_code error;
  const std::string name = std::filesystem::read_symlink(link, error);
  return without_deleted_mark(name).ends_with(without_deleted_mark(mapping.path));
}

/// True if mapping the file gives the device and inode of `identity`. On overlayfs those belong to the layer
/// that has the contents, while stat goes on showing the inode that the file was copied up from.
bool maps_as(const File& file, const FileIdentity& identity) {
  // It is never touched, so a file that shrinks raises no SIGBUS.
  void* const page = ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.descriptor(), 0);
  if (page == MAP_FAILED) return false;
  const std::string maps = "\n" + read_value("/proc/self/maps");
  ::munmap(page, 1);
  const size_t place = maps.find(fmt::format("\n{:x}-", reinterpret_cast<uintptr_t>(page)));
  std::string_view rest = std::string_view(maps).substr(std::min(place, maps.size() - 1) + 1);
  return take_until(rest, '\n')
             .find(fmt::format(" {:02x}:{:02x} {} ", identity.device_major, identity.device_minor,
                               identity.inode)) != std::string_view::npos;
}

}  // namespace

MonoTime LiveMachine::now() { return sample_clock_now(); }

std::optional<ProcessSnapshot> LiveMachine::read_process(Pid pid) {
  return proc_has_our_pids() ? corescope::read_process(paths_, pid, snapshots_) : std::nullopt;
}

std::string LiveMachine::file_of(Pid pid, std::string_view name) const {
  return proc_has_our_pids() ? fmt::format("{}/{}/{}", paths_.proc, pid, name) : "";
}

File LiveMachine::locate_in_root(Pid pid, const std::string& path, uint64_t flags) const {
  if (pid == kOwnRoot) return File::open(path, static_cast<int>(O_PATH | flags));
  const File root = File::open(file_of(pid, "root"), O_PATH | O_DIRECTORY);
  if (!root) return {};
  return locate_below(root, path, flags);
}

File LiveMachine::open_in_root(Pid pid, const std::string& path) {
  return locate_in_root(pid, path, 0).reopen_regular();
}

File LiveMachine::open_through_process(const MmapRecord& mapping, MonoTime mapped_at, Pid pid) const {
  // This is the mapped file whatever has become of its name, but it needs a live process and privilege.
  File file = File::open_regular(
      file_of(pid, fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.start + mapping.length)));
  // The program's file may be on another device, which hangs. Its name comes from the kernel's memory.
  if (!file && names_file(file_of(pid, "exe"), mapping)) file = File::open_regular(file_of(pid, "exe"));
  if (!file || changed_since(file.status().st_mtim, mapped_at)) return {};
  if (has_identity(file, mapping.identity)) return file;
  if (!is_on_overlay(file)) return {};
  if (maps_as(file, mapping.identity)) return file;
  // Some kernels show a layer's inode to perf alone. The same place in the process then has to do, with the
  // same name and no change since, which a file that took another's place would have.
  const bool is_same =
      names_file(file.own_path(), mapping) && !changed_since(file.status().st_ctim, mapped_at);
  return is_same ? std::move(file) : File();
}

File LiveMachine::open_mapped(const MmapRecord& mapping, MonoTime mapped_at, std::span<const Pid> lineage) {
  const auto by_path = [&](Pid root) {
    const File place = locate_in_root(root, mapping.path, 0);
    if (!place || (place.status().st_ino != mapping.identity.inode && !is_on_overlay(place))) return File();
    File file = place.reopen_regular();
    const bool same =
        file && !changed_since(file.status().st_ctim, mapped_at) &&
        (has_identity(file, mapping.identity) || (is_on_overlay(file) && maps_as(file, mapping.identity)));
    return same ? std::move(file) : File();
  };
  if (File file = open_through_process(mapping, mapped_at, lineage.front())) return file;
  for (const Pid pid : lineage) {
    if (File found = by_path(pid)) return found;
  }
  return by_path(kOwnRoot);
}

File LiveMachine::open_jit_map(Pid pid) {
  const std::string status = read_value(file_of(pid, "status"));
  std::string_view users = field_of(status, "Uid");
  const auto user = parse_number<uid_t>(users.substr(users.rfind('\t') + 1));
  if (!user) return {};
  // The runtime names the file after the pid that it sees, the last of the list.
  const std::string_view pids = field_of(status, "NSpid");
  const Pid inner = parse_number<Pid>(pids.substr(pids.rfind('\t') + 1)).value_or(pid);
  const File place = locate_in_root(pid, fmt::format("/tmp/perf-{}.map", inner), O_NOFOLLOW);
  const struct stat file = place.status();
  if (!place || file.st_nlink != 1 || (file.st_uid != *user && file.st_uid != 0)) return {};
  // One that is older than the process was left by another with the same pid.
  const WallTime started = start_time_in(read_value(file_of(pid, "stat")));
  return wall_time_of(file.st_mtim) + 20ms < started ? File() : place.reopen_regular();
}

MemoryAccess LiveMachine::read_memory(Pid pid, uint64_t address, std::span<char> bytes) {
  const iovec ours{bytes.data(), bytes.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process.
  const iovec theirs{reinterpret_cast<void*>(address), bytes.size()};
  const ssize_t count = ::process_vm_readv(pid, &ours, 1, &theirs, 1, 0);
  if (count == std::ssize(bytes)) return MemoryAccess::read;
  if (count >= 0 || errno == EFAULT) return MemoryAccess::unmapped;
  return errno == ESRCH ? MemoryAccess::process_gone : MemoryAccess::forbidden;
}

std::optional<ImageId> LiveMachine::image_of(Pid pid) {
  const std::string stat = read_value(file_of(pid, "stat"));
  const auto field = [&stat](int number) {
    return parse_number<uint64_t>(stat_field(stat, number)).value_or(0);
  };
  // startstack, startcode and endcode. The first is 0 for those who may not trace the process.
  const ImageId image{field(28), field(26), field(27)};
  return image[0] != 0 ? std::optional(image) : std::nullopt;
}

std::optional<uint64_t> LiveMachine::runs_of(Pid pid, Pid tid) {
  const std::string counts = read_value(file_of(pid, fmt::format("task/{}/schedstat", tid)));
  return parse_number<uint64_t>(std::string_view(counts).substr(counts.rfind(' ') + 1));
}

std::string LiveMachine::vdso_image() {
  for (const MmapRecord& mapping : parse_code_mappings(read_value("/proc/self/maps"), 0)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
    if (mapping.path == "[vdso]") return {reinterpret_cast<const char*>(mapping.start), mapping.length};
  }
  return {};
}

File LiveMachine::kernel_symbols() { return File::open(paths_.proc + "/kallsyms", O_RDONLY); }

std::string LiveMachine::kernel_build_id() {
  return build_id_in_notes(read_file(paths_.sys + "/kernel/notes").value_or(""));
}

std::string LiveMachine::kernel_module_state() {
  const std::string modules = read_value(paths_.proc + "/modules");
  std::string state;
  // Name, size and address. The use count changes all the time.
  for (std::string_view rest = modules; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    for (int field = 0; !line.empty(); ++field) {
      const std::string_view value = take_until(line, ' ');
      if (field != 2 && field != 3) state += value;
    }
  }
  return state;
}

void LiveMachine::walk_cgroups() {
  cgroups_.clear();
  const std::string root = hierarchy_of(paths_).root;
  if (root.empty()) return;
  // The processes of further ones are asked for their cgroup, one by one.
  constexpr size_t kMostBytes = size_t{2} << 20;
  size_t bytes = 0;
  for (std::vector<std::string> pending{""}; !pending.empty();) {
    const std::string path = std::move(pending.back());
    pending.pop_back();
    std::error_code error;
    for (std::filesystem::directory_iterator entry(root + path, error), end;
         !error && entry != end && bytes < kMostBytes; entry.increment(error)) {
      struct stat status{};
      if (std::error_code ignored;
          !entry->is_directory(ignored) || ::stat(entry->path().c_str(), &status) != 0)
        continue;
      pending.push_back(path + "/" + entry->path().filename().string());
      cgroups_[status.st_ino] = pending.back();
      bytes += 2 * (sizeof(std::string) + pending.back().size());
    }
  }
}

std::string LiveMachine::cgroup_with_id(uint64_t id) {
  // Every task has the root's id where no v2 controller is enabled. Under v1, ids are of another tree.
  if (id <= 1) return {};
  const std::scoped_lock lock(cgroups_mutex_);
  if (!cgroups_.contains(id) && (!cgroups_walked_at_ || now() - *cgroups_walked_at_ > 30s)) {
    const bool on_v1 = read_value(paths_.proc + "/self/cgroup").find("perf_event") != std::string::npos;
    cgroups_walked_at_ = now();
    if (!on_v1) walk_cgroups();
  }
  const auto found = cgroups_.find(id);
  return found == cgroups_.end() ? std::string() : found->second;
}

std::string LiveMachine::cgroup_of_process(Pid pid) {
  return outside_namespace(cgroup_namespace_, parse_cgroup(read_value(file_of(pid, "cgroup"))));
}

}  // namespace corescope
