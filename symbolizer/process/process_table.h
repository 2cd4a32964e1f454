#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <string>

#include "formats/model/dictionary_builder.h"
#include "symbolizer/machine.h"
#include "symbolizer/process/range_map.h"

namespace corescope {

class CodeModule;
class JitCode;

/// One executable mapping, shared by the processes that inherit it.
struct Mapping {
  MmapRecord record;
  MonoTime mapped_at;
  /// Found when the mapping is first sampled. `module` may be used only while `owner` lives.
  std::weak_ptr<CodeModule> owner;
  CodeModule* module = nullptr;
};

using AddressSpace = RangeMap<std::shared_ptr<Mapping>>;

struct Process {
  Pid pid = -1;
  Pid parent = -1;
  std::string name;
  /// Shared with the parent until either maps something.
  std::shared_ptr<AddressSpace> code = std::make_shared<AddressSpace>();
  std::shared_ptr<JitCode> jit;
  std::string cgroup;
  MonoTime cgroup_read_at;
  /// Records of it may have been lost if this differs from the table's count of losses.
  uint64_t losses_seen = 0;
};

struct Task {
  Pid tid = -1;
  std::shared_ptr<Process> process;
  std::string comm;
  bool exited = false;
  /// Its entry in the dictionary of that number, while nothing about it changes.
  ThreadId id{};
  uint64_t dictionary_number = 0;
  uint64_t cgroup_id = 0;
  MonoTime id_expires;
};

/// The threads and processes of a machine as of the last record, which must come in time order.
class ProcessTable {
 public:
  explicit ProcessTable(Machine& machine) : machine_(machine) {}

  void add_running(const ProcessSnapshot& snapshot);

  void apply(const ForkRecord& fork);
  void apply(const CommRecord& comm);
  void apply(const MmapRecord& mmap, MonoTime time);
  void apply(const ExitRecord& exit, MonoTime time);

  /// Some records were lost: each process is read from the machine again when it is next sampled.
  void distrust_all() { ++losses_; }

  /// Never fails: a task that nobody knows has no name and no code. Valid until the table next changes.
  Task& sampled_task(Pid pid, Pid tid);

  /// The process, and then the ancestors that are still known.
  std::vector<Pid> lineage(const Process& process) const;

  /// Forgets tasks that exited a while before `now`, and some whose exit may have been lost.
  void forget_exited(MonoTime now);

  size_t task_count() const { return tasks_.size(); }

 private:
  Task& task_of(Pid pid, Pid tid);
  Task& start_task(Pid tid, std::shared_ptr<Process> process, std::string comm);
  std::shared_ptr<Process> start_process(Pid pid);
  void overwrite(const std::shared_ptr<Process>& process, const ProcessSnapshot& snapshot);
  void forget_distrusted();

  Machine& machine_;
  absl::flat_hash_map<Pid, Task> tasks_;
  absl::flat_hash_map<Pid, std::weak_ptr<Process>> processes_;
  std::deque<std::pair<MonoTime, Pid>> exits_;
  uint64_t losses_ = 1;
  uint64_t losses_swept_ = 1;
};

}  // namespace corescope
