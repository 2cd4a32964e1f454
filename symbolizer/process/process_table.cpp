#include "symbolizer/process/process_table.h"

#include <absl/container/flat_hash_set.h>

#include "symbolizer/names/jit_dump.h"

namespace corescope {
namespace {

/// The exit record comes before a task's last instructions, which can take long if it frees much memory.
constexpr Nanos kKeptAfterExit = 2s;

/// A hash table is between half full and full.
constexpr size_t kBytesPerTask = 2 * sizeof(Task);
constexpr size_t kBytesPerProcess = sizeof(Process) + sizeof(AddressSpace) + 256;

/// Frees most of a very large address space, and returns the bytes. The process keeps its names, and its map
/// is read again only if code runs in what is gone. Forgetting it would mean reading that map at once.
size_t thin_out(Process& process) {
  constexpr size_t kKeptRanges = 1024;
  if (process.code.use_count() > 1 || process.code->size() <= 2 * kKeptRanges) return 0;
  const size_t before = process.code->memory();
  process.code->keep_only(kKeptRanges);
  ++process.holes;
  return before - std::min(before, process.code->memory());
}

}  // namespace

std::shared_ptr<Process> ProcessTable::find_process(Pid pid) const {
  const auto known = processes_.find(pid);
  return known != processes_.end() ? known->second.lock() : nullptr;
}

std::shared_ptr<Process> ProcessTable::start_process(Pid pid) {
  auto process = std::make_shared<Process>();
  process->pid = pid;
  process->active_at = now_;
  processes_[pid] = process;
  bytes_at_most_ += kBytesPerProcess;
  return process;
}

std::shared_ptr<Process> ProcessTable::find_or_start_process(Pid pid) {
  auto process = find_process(pid);
  return process ? process : start_process(pid);
}

Task& ProcessTable::start_task(Pid tid, std::shared_ptr<Process> process, std::string comm) {
  Task& task = tasks_[tid];
  task = Task{};
  task.tid = tid;
  task.process = std::move(process);
  task.comm = std::move(comm);
  bytes_at_most_ += kBytesPerTask;
  return task;
}

Task& ProcessTable::task_of(Pid pid, Pid tid) {
  if (tid < 0) {
    // In its last instructions, any thread has the number -1. So that is no sign of a missed birth, and the
    // task that had this number before was another.
    Task& task = start_task(tid, find_or_start_process(pid), {});
    task.exited = pid > 0;
    return task;
  }
  if (const auto found = tasks_.find(tid); found != tasks_.end() && found->second.process->pid == pid)
    return found->second;
  auto process = find_or_start_process(pid);
  // Its birth was not seen, so more may be missing. Reading a process that is too large again would not help.
  if (!process->is_partial) process->losses_seen = 0;
  return start_task(tid, std::move(process), {});
}

const Task* ProcessTable::find_task(const Process& process, Pid tid) const {
  const auto found = tasks_.find(tid);
  return found != tasks_.end() && found->second.process.get() == &process ? &found->second : nullptr;
}

const AddressSpace* ProcessTable::code_of_task(Pid tid) const {
  const auto found = tasks_.find(tid);
  return found != tasks_.end() ? found->second.process->code.get() : nullptr;
}

AddressSpace& ProcessTable::own_code(Process& process) {
  if (process.code.use_count() > 1) {
    process.code = std::make_shared<AddressSpace>(*process.code);
    bytes_at_most_ += process.code->size() * AddressSpace::kBytesPerRange;
  }
  return *process.code;
}

void ProcessTable::add_mapping(Process& process, const MmapRecord& mmap, MonoTime time) {
  auto mapping = std::make_shared<Mapping>(Mapping{mmap, time});
  bytes_at_most_ += mapping->memory() + (2 * AddressSpace::kBytesPerRange);
  own_code(process).map(std::move(mapping));
  if (is_jit_dump(mmap.path)) process.jit_dump = std::make_shared<const MmapRecord>(mmap);
}

void ProcessTable::overwrite_code(Process& process, const ProcessSnapshot& snapshot, MonoTime asked_at) {
  const auto before = std::exchange(process.code, std::make_shared<AddressSpace>());
  // What was mapped while the answer was on its way may not be in it. Anonymous ranges may have been joined,
  // and must not cover a file of the answer.
  const auto keep_newer = [&](bool anonymous) {
    before->for_each([&](const AddressSpace::Range& range) {
      if (range.value->mapped_at > asked_at && is_anonymous(range.value->record.path) == anonymous)
        process.code->assign(range.start, range.end - range.start, range.value);
    });
  };
  keep_newer(/*anonymous=*/true);
  for (const MmapRecord& mmap : snapshot.mappings) {
    // A mapping that we knew keeps its module: the file may be out of reach by now.
    const auto* known = before->find(mmap.start);
    const MmapRecord* old = known != nullptr ? &known->value->record : nullptr;
    if (old != nullptr && old->identity.inode == mmap.identity.inode && old->path == mmap.path &&
        old->start - old->file_offset == mmap.start - mmap.file_offset) {
      process.code->assign(mmap.start, mmap.length, known->value);
    } else {
      add_mapping(process, mmap, asked_at);
    }
  }
  keep_newer(/*anonymous=*/false);
  if (process.unsure.holds_at(now_)) {
    process.code->erase(process.unsure.start, process.unsure.end);
    ++process.holes;
  }
}

void ProcessTable::overwrite(const std::shared_ptr<Process>& process, const ProcessSnapshot& snapshot,
                             MonoTime asked_at) {
  overwrite_code(*process, snapshot, asked_at);
  process->parent = snapshot.parent;
  process->is_partial = snapshot.is_partial;
  for (const CommRecord& thread : snapshot.threads) {
    const Task* known = find_task(*process, thread.tid);
    const bool exited = known != nullptr && known->exited;
    start_task(thread.tid, process, thread.comm).exited = exited;
    if (thread.tid == snapshot.pid) process->name = thread.comm;
  }
  keep_budget();
}

void ProcessTable::add_running(const ProcessSnapshot& snapshot) {
  const auto process = start_process(snapshot.pid);
  process->losses_seen = losses_;
  overwrite(process, snapshot, machine_.now());
}

WaitPointer ProcessTable::read_again(const std::shared_ptr<Process>& process, Pid sampled_thread) {
  if (is_running(process->reading)) return process->reading;
  const MonoTime now = machine_.now();
  if (process->reading) process->reading_time.charge(std::exchange(process->reading->cost, 0ns), now);
  if (!process->reading_time.has_time(now)) return nullptr;
  const auto take = [this, weak = std::weak_ptr(process), now, sampled_thread, losses = losses_,
                     holes = process->holes](const std::optional<ProcessSnapshot>& snapshot) {
    const auto known = weak.lock();
    if (!known) return;
    known->losses_seen = losses;
    known->holes -= holes;
    if (snapshot && find_process(known->pid) == known) {
      overwrite(known, *snapshot, now);
      return;
    }
    // It is gone or runs another program, and may have run a third since we last heard of it.
    known->code = std::make_shared<AddressSpace>();
    // The cause may be our own limits, and not a loss that has its own record.
    known->is_partial = has_forgotten_ || holes != 0;
    if (find_task(*known, sampled_thread) != nullptr) apply(ExitRecord{known->pid, sampled_thread}, now);
  };
  return process->reading = send_errand(
             errands_, Errand::kProc, now,
             [pid = process->pid](Machine& machine) { return machine.read_process(pid); }, take);
}

void ProcessTable::apply(const ForkRecord& fork, MonoTime time) {
  now_ = time;
  if (fork.tid <= 0) return;
  const Task& parent_task = task_of(fork.parent_pid, fork.parent_tid);
  std::string comm = parent_task.comm;
  std::shared_ptr<Process> process = parent_task.process;
  if (fork.pid != fork.parent_pid) {
    const std::shared_ptr<Process> parent = std::exchange(process, start_process(fork.pid));
    process->parent = parent->pid;
    process->name = comm;
    if (!fork.is_synthetic) process->code = parent->code;
    process->is_partial = parent->is_partial;
    process->holes = parent->holes;
    process->cgroup = parent->cgroup;
    process->losses_seen = parent->losses_seen;
    bytes_at_most_ += process->cgroup.size();
  }
  start_task(fork.tid, std::move(process), std::move(comm));
  keep_budget();
}

void ProcessTable::apply(const CommRecord& comm, MonoTime time) {
  now_ = time;
  if (comm.tid <= 0) return;
  Task& task = task_of(comm.pid, comm.tid);
  if (comm.is_exec) {
    // A new process, as far as names go. Other threads died with the old one.
    const std::shared_ptr<Process> old = task.process;
    auto process = start_process(comm.pid);
    process->parent = old->parent;
    process->name = comm.comm;
    process->born_at = time;
    process->cgroup = old->cgroup;
    process->losses_seen = losses_;
    start_task(comm.tid, std::move(process), comm.comm);
  } else {
    task.comm = comm.comm;
    task.dictionary_number = 0;
    if (comm.tid == comm.pid) task.process->name = comm.comm;
  }
  keep_budget();
}

void ProcessTable::apply(const MmapRecord& mmap, MonoTime time) {
  now_ = time;
  if (mmap.pid <= 0) return;
  const auto known = find_process(mmap.pid);
  Process& process = known ? *known : *task_of(mmap.pid, mmap.pid).process;
  add_mapping(process, mmap, time);
  // One that was skipped on another CPU may replace it at any moment.
  if (time <= process.unsure.last_skipped) process.code->erase(process.unsure.start, process.unsure.end);
  keep_budget();
}

void ProcessTable::apply(const ExitRecord& exit, MonoTime time) {
  const auto found = tasks_.find(exit.tid);
  if (found == tasks_.end() || found->second.exited) return;
  found->second.exited = true;
  exits_.emplace_back(time, exit.tid);
}

void ProcessTable::apply(const SkippedMappingsRecord& skipped) {
  const auto process = find_process(skipped.pid);
  if (!process || skipped.end <= skipped.start) return;
  own_code(*process).erase(skipped.start, skipped.end);
  ++process->holes;
  const UnsureRange swapped{std::max(skipped.start, skipped.swapped_start),
                            std::min(skipped.end, skipped.swapped_end), skipped.last_time};
  if (swapped.end <= swapped.start) return;
  const UnsureRange& before = process->unsure.holds_at(now_) ? process->unsure : swapped;
  process->unsure = {std::min(before.start, swapped.start), std::max(before.end, swapped.end),
                     skipped.last_time};
}

std::shared_ptr<const AddressSpace> ProcessTable::code_for(const Process& process, MonoTime sampled_at) {
  if (!process.unsure.holds_at(sampled_at)) return process.code;
  auto code = std::make_shared<AddressSpace>(*process.code);
  code->erase(process.unsure.start, process.unsure.end);
  return code;
}

Task& ProcessTable::sampled_task(Pid pid, Pid tid, MonoTime time) {
  Task& task = task_of(pid, tid);
  task.process->active_at = now_ = time;
  return task;
}

std::vector<Pid> ProcessTable::lineage(const Process& process) const {
  constexpr size_t kGenerations = 6;
  std::vector<Pid> pids{process.pid};
  for (Pid next = process.parent; next > 0 && pids.size() < kGenerations;) {
    pids.push_back(next);
    const auto ancestor = find_process(next);
    next = ancestor ? ancestor->parent : -1;
  }
  return pids;
}

std::vector<std::shared_ptr<Process>> ProcessTable::all_processes() const {
  std::vector<std::shared_ptr<Process>> all;
  for (const auto& [pid, weak] : processes_) {
    if (auto process = weak.lock()) all.push_back(std::move(process));
  }
  return all;
}

void ProcessTable::forget_exited(MonoTime now) {
  for (; !exits_.empty() && now - exits_.front().first > kKeptAfterExit; exits_.pop_front()) {
    const auto found = tasks_.find(exits_.front().second);
    if (found == tasks_.end() || !found->second.exited) continue;
    const Pid pid = found->second.process->pid;
    tasks_.erase(found);
    if (const auto known = processes_.find(pid); known != processes_.end() && known->second.expired()) {
      processes_.erase(known);
    }
  }
  keep_budget();
}

void ProcessTable::forget_jit_names(MonoTime time) {
  for (const auto& [pid, weak] : processes_) {
    const auto process = weak.lock();
    if (!process || process->active_at >= time) continue;
    process->jit.reset();
    process->runtimes.reset();
  }
}

absl::flat_hash_map<Process*, size_t> ProcessTable::memory_of_each() const {
  absl::flat_hash_map<Process*, size_t> bytes;
  // Many processes can share one large space.
  absl::flat_hash_map<const AddressSpace*, size_t> parts;
  for (const auto& [tid, task] : tasks_) {
    const auto [entry, is_new] = bytes.try_emplace(task.process.get());
    entry->second += kBytesPerTask;
    if (!is_new) continue;
    const std::shared_ptr<AddressSpace>& code = task.process->code;
    size_t& part = parts[code.get()];
    if (part == 0) part = 1 + (code->memory() / static_cast<size_t>(code.use_count()));
    entry->second += kBytesPerProcess + task.process->cgroup.size() + part;
  }
  return bytes;
}

size_t ProcessTable::memory() const {
  size_t total = 0;
  for (const auto& [process, bytes] : memory_of_each()) total += bytes;
  return total;
}

void ProcessTable::keep_budget() {
  if (bytes_at_most_ < most_bytes_) return;
  bytes_at_most_ = 0;
  std::vector<std::tuple<double, size_t, Process*>> ranked;
  for (const auto& [process, bytes] : memory_of_each()) {
    const Nanos idle = std::clamp<Nanos>(now_ - process->active_at, 0s, 1min);
    ranked.emplace_back(static_cast<double>(bytes) * to_seconds(idle + 1s), bytes, process);
    bytes_at_most_ += bytes;
  }
  std::ranges::sort(ranked, std::greater());
  // The quarter that is left free pays for the next count.
  absl::flat_hash_set<const Process*> forgotten;
  for (const auto& [rank, bytes, process] : ranked) {
    if (bytes_at_most_ <= most_bytes_ / 4 * 3) break;
    const size_t freed = std::min(thin_out(*process), bytes);
    const bool is_enough = freed >= bytes / 2;
    if (!is_enough) forgotten.insert(process);
    bytes_at_most_ -= is_enough ? freed : bytes;
  }
  absl::erase_if(processes_, [&](const auto& entry) {
    const auto process = entry.second.lock();
    return !process || forgotten.contains(process.get());
  });
  absl::erase_if(tasks_, [&](const auto& entry) { return forgotten.contains(entry.second.process.get()); });
  if (forgotten.empty()) return;
  has_forgotten_ = true;
  tasks_.rehash(0);
}

}  // namespace corescope
