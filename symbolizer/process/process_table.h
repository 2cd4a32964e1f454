#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <string>

#include "formats/model/dictionary_builder.h"
#include "symbolizer/memory_share.h"
#include "symbolizer/process/address_space.h"

namespace corescope {

class JitCode;
struct ProcessRuntimes;

/// Where different code took turns while mappings were skipped. Neither the mappings that were kept nor a
/// reading of the map says which code ran there.
struct UnsureRange {
  uint64_t start = 0;
  uint64_t end = 0;
  MonoTime last_skipped = MonoTime::min();

  /// The first mappings of each batch are never skipped, so only a whole batch shows that a flood has ended.
  bool holds_at(MonoTime time) const { return time <= last_skipped + 1s; }
};

struct Process {
  Pid pid = -1;
  Pid parent = -1;
  /// Shared with the parent, and with samples that wait, until something is mapped.
  std::shared_ptr<AddressSpace> code = std::make_shared<AddressSpace>();
  /// Records of it may have been lost if this differs from the table's count of losses.
  uint64_t losses_seen = 0;
  MonoTime active_at;               ///< Its birth or its latest sample.
  std::optional<MonoTime> born_at;  ///< If its exec was seen.
  std::string name;
  std::shared_ptr<JitCode> jit;
  std::shared_ptr<const MmapRecord> jit_dump;
  std::shared_ptr<ProcessRuntimes> runtimes;
  /// The latest reading of it from the machine.
  WaitPointer reading;
  TimeAllowance reading_time{kCoresForOneProcess, kSavedForOneProcess};
  /// The times that mappings were skipped, since the last reading began. `code` has holes in their place.
  uint64_t holes = 0;
  UnsureRange unsure;
  bool is_partial = false;  ///< Its last reading left threads or mappings out.
  std::string cgroup;
  MonoTime cgroup_read_at;
  uint64_t cgroup_id = UINT64_MAX;  ///< That of the sample for which it was read.
  WaitPointer cgroup_reading;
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
  /// Past `most_bytes` it thins out or forgets the largest and least active processes. What a later sample
  /// needs of them is read from the machine again.
  ProcessTable(Machine& machine, Errands& errands, size_t most_bytes = MemoryShare::kUnlimited)
      : machine_(machine), errands_(errands), most_bytes_(most_bytes) {}

  void add_running(const ProcessSnapshot& snapshot);

  void apply(const ForkRecord& fork, MonoTime time);
  void apply(const CommRecord& comm, MonoTime time);
  void apply(const MmapRecord& mmap, MonoTime time);
  void apply(const ExitRecord& exit, MonoTime time);
  void apply(const SkippedMappingsRecord& skipped);

  /// Some records were lost: each process is read from the machine again when it is next sampled.
  void distrust_all() { ++losses_; }

  /// Never fails: a task that nobody knows has no name and no code. Valid until the table next changes.
  Task& sampled_task(Pid pid, Pid tid, MonoTime time);
  /// Null if it has gone, or is by now another process's.
  const Task* find_task(const Process& process, Pid tid) const;

  /// Null if the task is unknown.
  const AddressSpace* code_of_task(Pid tid) const;

  /// True if no record of the process is missing for a sample at `time`.
  bool knows(const Process& process, MonoTime time) const {
    return process.losses_seen == losses_ || process.pid <= 0 || !machine_.is_running() ||
           (process.reading && process.reading->is_over && process.reading->since > time);
  }
  /// Reads it from the machine, unless that is under way. Null if the errand is refused, or the process has
  /// had its share of time.
  WaitPointer read_again(const std::shared_ptr<Process>& process, Pid sampled_thread);

  /// Its code as now known, for an earlier sample that has waited for a reading.
  static std::shared_ptr<const AddressSpace> code_for(const Process& process, MonoTime sampled_at);

  /// The process, and then the ancestors that are still known.
  std::vector<Pid> lineage(const Process& process) const;

  void forget_exited(MonoTime now);
  /// Frees the generated names of the processes that have not been sampled since `time`.
  void forget_jit_names(MonoTime time);

  /// In no order.
  std::vector<std::shared_ptr<Process>> all_processes() const;

  size_t task_count() const { return tasks_.size(); }
  /// Walks the whole table.
  size_t memory() const;

 private:
  std::shared_ptr<Process> find_process(Pid pid) const;
  Task& task_of(Pid pid, Pid tid);
  Task& start_task(Pid tid, std::shared_ptr<Process> process, std::string comm);
  std::shared_ptr<Process> start_process(Pid pid);
  std::shared_ptr<Process> find_or_start_process(Pid pid);
  AddressSpace& own_code(Process& process);
  void add_mapping(Process& process, const MmapRecord& mmap, MonoTime time);
  void overwrite(const std::shared_ptr<Process>& process, const ProcessSnapshot& snapshot, MonoTime asked_at);
  void overwrite_code(Process& process, const ProcessSnapshot& snapshot, MonoTime asked_at);
  absl::flat_hash_map<Process*, size_t> memory_of_each() const;
  void keep_budget();

  Machine& machine_;
  Errands& errands_;
  size_t most_bytes_;
  /// What was counted last, and all that has been added since. Nothing that is freed is taken off.
  size_t bytes_at_most_ = 0;
  MonoTime now_;
  absl::flat_hash_map<Pid, Task> tasks_;
  absl::flat_hash_map<Pid, std::weak_ptr<Process>> processes_;
  std::deque<std::pair<MonoTime, Pid>> exits_;
  uint64_t losses_ = 1;
  bool has_forgotten_ = false;
};

}  // namespace corescope
