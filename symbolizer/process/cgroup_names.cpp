#include "symbolizer/process/cgroup_names.h"

namespace corescope {

void CgroupNames::remember(uint64_t id, const std::string& path) {
  constexpr size_t kMostBytes = size_t{1} << 20;
  constexpr size_t kBytesPerEntry = 96;
  if (bytes_ > kMostBytes) {
    paths_.clear();
    bytes_ = 0;
  }
  if (paths_.insert_or_assign(id, path).second) bytes_ += kBytesPerEntry + path.size();
}

void CgroupNames::read_again(const std::shared_ptr<Process>& process, uint64_t id, MonoTime time) {
  struct Paths {
    std::string of_id, of_process;
  };
  const MonoTime now = machine_.now();
  const auto read = [id, pid = process->pid](Machine& machine) {
    Paths paths{machine.cgroup_with_id(id), {}};
    if (paths.of_id.empty() && pid > 0) paths.of_process = machine.cgroup_of_process(pid);
    return paths;
  };
  const auto take = [this, weak = std::weak_ptr(process), id, read_at = std::max(now, time)](Paths paths) {
    if (!paths.of_id.empty()) remember(id, paths.of_id);
    const auto alive = weak.lock();
    if (!alive) return;
    // One that has gone stays in the group that it was last seen in, or inherited.
    if (alive->pid > 0 && (!paths.of_id.empty() || !paths.of_process.empty()))
      alive->cgroup = std::move(paths.of_id.empty() ? paths.of_process : paths.of_id);
    alive->cgroup_read_at = read_at;
    alive->cgroup_id = id;
  };
  process->cgroup_reading = send_errand(errands_, Errand::kProc, now, read, take);
}

std::optional<std::string_view> CgroupNames::path_of(const std::shared_ptr<Process>& process, uint64_t id,
                                                     MonoTime time, Attempt& attempt) {
  if (const auto known = paths_.find(id); known != paths_.end()) return known->second;
  if (!machine_.is_running() || (process->pid <= 0 && id <= 1)) return process->cgroup;
  // An id that has changed since the reading shows a move.
  const bool has_moved = id != process->cgroup_id && time >= process->cgroup_read_at;
  const Nanos age = has_moved ? kMaxTime : time - process->cgroup_read_at;
  if (age >= kCgroupTrust && !is_running(process->cgroup_reading)) read_again(process, id, time);
  // A process that is sampled all the time never waits: its next reading comes before the last is too old.
  if (age >= 3 * kCgroupTrust && attempt.await(process->cgroup_reading, machine_.now())) return std::nullopt;
  return process->cgroup;
}

}  // namespace corescope
