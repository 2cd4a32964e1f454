#include "symbolizer/process/process_table.h"

namespace corescope {
namespace {

/// The exit record comes before a task's last instructions, which can take long if it frees much memory.
constexpr Nanos kKeptAfterExit = 2s;

void add_mapping(Process& process, const MmapRecord& mmap, MonoTime time) {
  if (process.code.use_count() > 1) process.code = std::make_shared<AddressSpace>(*process.code);
  process.code->assign(mmap.start, mmap.length, std::make_shared<Mapping>(Mapping{mmap, time, {}, nullptr}));
}

}  // namespace

std::shared_ptr<Process> ProcessTable::start_process(Pid pid) {
  auto process = std::make_shared<Process>();
  process->pid = pid;
  processes_[pid] = process;
  return process;
}

Task& ProcessTable::start_task(Pid tid, std::shared_ptr<Process> process, std::string comm) {
  Task& task = tasks_[tid];
  task = Task{};
  task.tid = tid;
  task.process = std::move(process);
  task.comm = std::move(comm);
  return task;
}

Task& ProcessTable::task_of(Pid pid, Pid tid) {
  if (const auto found = tasks_.find(tid); found != tasks_.end() && found->second.process->pid == pid) {
    return found->second;
  }
  const auto known = processes_.find(pid);
  auto process = known != processes_.end() ? known->second.lock() : nullptr;
  if (!process) process = start_process(pid);
  // Its birth was not seen, so more may be missing.
  process->losses_seen = 0;
  return start_task(tid, std::move(process), {});
}

void ProcessTable::overwrite(const std::shared_ptr<Process>& process, const ProcessSnapshot& snapshot) {
  const MonoTime now = machine_.now();
  const auto before = std::exchange(process->code, std::make_shared<AddressSpace>());
  for (const MmapRecord& mmap : snapshot.mappings) {
    // A mapping that we knew keeps its module: the file may be out of reach by now.
    const auto* known = before->find(mmap.start);
    const MmapRecord* old = known != nullptr ? &known->value->record : nullptr;
    if (old != nullptr && old->identity.inode == mmap.identity.inode && old->path == mmap.path &&
        old->start - old->file_offset == mmap.start - mmap.file_offset) {
      process->code->assign(mmap.start, mmap.length, known->value);
    } else {
      add_mapping(*process, mmap, now);
    }
  }
  process->parent = snapshot.parent;
  process->losses_seen = losses_;
  for (const CommRecord& thread : snapshot.threads) {
    start_task(thread.tid, process, thread.comm);
    if (thread.tid == snapshot.pid) process->name = thread.comm;
  }
}

void ProcessTable::add_running(const ProcessSnapshot& snapshot) {
  overwrite(start_process(snapshot.pid), snapshot);
}

void ProcessTable::apply(const ForkRecord& fork) {
  if (fork.tid <= 0) return;
  const Task& parent_task = task_of(fork.parent_pid, fork.parent_tid);
  std::string comm = parent_task.comm;
  std::shared_ptr<Process> process = parent_task.process;
  if (fork.pid != fork.parent_pid) {
    const std::shared_ptr<Process> parent = std::exchange(process, start_process(fork.pid));
    process->parent = parent->pid;
    process->name = comm;
    if (!fork.is_synthetic) process->code = parent->code;
    process->cgroup = parent->cgroup;
    process->losses_seen = parent->losses_seen;
  }
  start_task(fork.tid, std::move(process), std::move(comm));
}

void ProcessTable::apply(const CommRecord& comm) {
  if (comm.tid <= 0) return;
  Task& task = task_of(comm.pid, comm.tid);
  if (comm.is_exec) {
    // A new process, as far as names go. Other threads died with the old one.
    const std::shared_ptr<Process> old = task.process;
    auto process = start_process(comm.pid);
    process->parent = old->parent;
    process->name = comm.comm;
    process->cgroup = old->cgroup;
    process->losses_seen = losses_;
    start_task(comm.tid, std::move(process), comm.comm);
    return;
  }
  task.comm = comm.comm;
  task.dictionary_number = 0;
  if (comm.tid == comm.pid) task.process->name = comm.comm;
}

void ProcessTable::apply(const MmapRecord& mmap, MonoTime time) {
  if (mmap.pid <= 0) return;
  const auto known = processes_.find(mmap.pid);
  const auto process = known != processes_.end() ? known->second.lock() : nullptr;
  add_mapping(process ? *process : *task_of(mmap.pid, mmap.pid).process, mmap, time);
}

void ProcessTable::apply(const ExitRecord& exit, MonoTime time) {
  const auto found = tasks_.find(exit.tid);
  if (found == tasks_.end() || found->second.exited) return;
  found->second.exited = true;
  exits_.emplace_back(time, exit.tid);
}

Task& ProcessTable::sampled_task(Pid pid, Pid tid) {
  Task& task = task_of(pid, tid);
  if (task.process->losses_seen == losses_ || pid <= 0 || !machine_.is_running()) return task;
  const std::shared_ptr<Process> process = task.process;
  if (const auto snapshot = machine_.read_process(pid)) {
    overwrite(process, *snapshot);
  } else {
    // It is gone, and may have run another program since we last heard of it.
    process->code = std::make_shared<AddressSpace>();
    process->losses_seen = losses_;
    apply(ExitRecord{pid, tid}, machine_.now());
  }
  return tasks_[tid];
}

std::vector<Pid> ProcessTable::lineage(const Process& process) const {
  constexpr size_t kGenerations = 6;
  std::vector<Pid> pids{process.pid};
  for (Pid next = process.parent; next > 0 && pids.size() < kGenerations;) {
    pids.push_back(next);
    const auto known = processes_.find(next);
    const auto ancestor = known != processes_.end() ? known->second.lock() : nullptr;
    next = ancestor ? ancestor->parent : -1;
  }
  return pids;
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
  if (losses_swept_ != losses_) forget_distrusted();
}

void ProcessTable::forget_distrusted() {
  // Lost exits would otherwise pile up for ever. A live process is simply read again when it is sampled.
  constexpr size_t kWorthSweeping = 20'000;
  losses_swept_ = losses_;
  if (tasks_.size() < kWorthSweeping) return;
  absl::erase_if(tasks_, [this](const auto& entry) { return entry.second.process->losses_seen != losses_; });
  absl::erase_if(processes_, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace corescope
