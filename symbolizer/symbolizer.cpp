#include "symbolizer/symbolizer.h"

#include <linux/perf_event.h>

#include "formats/bytes/byte_reader.h"
#include "symbolizer/code/kernel_code.h"
#include "symbolizer/code/process_code.h"

namespace corescope {
namespace {

/// How long a cgroup that was read from /proc is believed. Nothing announces a move.
constexpr Nanos kCgroupTrust = 2s;
constexpr Nanos kModuleTrimInterval = 10s;

/// The part of a callchain between the marker `context` and the next marker.
std::string_view chain_part(std::string_view callchain, uint64_t context) {
  std::optional<size_t> start;
  for (ByteReader in(callchain); !in.at_end();) {
    const size_t offset = callchain.size() - in.remaining();
    const auto word = in.fixed<uint64_t>();
    if (word < static_cast<uint64_t>(PERF_CONTEXT_MAX)) continue;
    if (start) return callchain.substr(*start, offset - *start);
    if (word == context) start = offset + sizeof word;
  }
  return start ? callchain.substr(*start) : std::string_view();
}

}  // namespace

class Symbolizer::State {
 public:
  explicit State(Machine& machine)
      : machine(machine), processes(machine), modules(machine), kernel(machine) {}

  Sample name(const SampleRecord& sample, CpuId cpu, MonoTime time) {
    frames_.clear();
    const KernelPart kernel_part = add_kernel_frames(sample, time);
    const size_t kernel_frames = frames_.size();
    const std::string_view user_chain = chain_part(sample.callchain, PERF_CONTEXT_USER);
    const Registers registers = registers_of(sample);
    // The kernel's workers for io_uring belong to a process, but never ran its code.
    const bool has_user_side = registers.values[kIp] != 0 || !user_chain.empty();
    // Seen from inside a pid namespace, the tasks outside it have the idle task's number.
    const bool idle_task = sample.tid == 0 && !has_user_side && (kernel_part.clues & kStartsThread) == 0;
    Task& task = idle_task ? idle_ : processes.sampled_task(sample.pid, sample.tid);

    StackEnd end = sample.is_leaf_only ? StackEnd::unverified : StackEnd::complete;
    if (has_user_side) end = add_user_frames(sample, registers, user_chain, *task.process, time);
    const bool user_stack_gone = has_user_side ? is_truncated(end) : (kernel_part.clues & kStartsThread) == 0;
    const bool exiting = task.exited && sample.mode == CpuMode::kernel && sample.stack.empty();
    if (user_stack_gone && end != StackEnd::shed && ((kernel_part.clues & kDropsUserStack) != 0 || exiting)) {
      frames_.resize(kernel_frames);
      end = StackEnd::no_user_stack;
    }

    const size_t place = cpu < kUnknownCpu ? index_of(cpu) : 0;
    if (place >= hints.size()) hints.resize(place + 1);
    StackHint& hint = hints[place];
    return {time, sample.period, thread_id(task, idle_task ? 0 : sample.cgroup, time),
            names.builder.intern_stack(frames_, end, hint), kind_of(sample, kernel_part, idle_task)};
  }

  Machine& machine;
  ProcessTable processes;
  ModuleCache modules;
  KernelCode kernel;
  OpenDictionary names;
  std::vector<StackHint> hints;
  /// Paths that records have announced. It keeps the names of groups that are gone before we look.
  absl::flat_hash_map<uint64_t, std::string> new_cgroups;
  MonoTime trimmed_at;

 private:
  struct KernelPart {
    uint8_t clues = 0;
    uint8_t leaf_clues = 0;
  };

  static SampleKind kind_of(const SampleRecord& sample, KernelPart kernel_part, bool idle_task) {
    if (sample.mode == CpuMode::guest || (kernel_part.leaf_clues & kEntersGuest) != 0)
      return SampleKind::guest;
    if (sample.mode == CpuMode::user) return SampleKind::user;
    if ((kernel_part.clues & kRunsSoftirqs) != 0) return SampleKind::softirq;
    return idle_task ? SampleKind::idle : SampleKind::kernel;
  }

  static Task make_idle_task() {
    Task task;
    task.tid = 0;
    task.process = std::make_shared<Process>();
    task.process->pid = 0;
    task.comm = task.process->name = "swapper";
    return task;
  }

  KernelPart add_kernel_frames(const SampleRecord& sample, MonoTime time) {
    KernelPart part;
    bool interrupted = true;
    for (ByteReader in(chain_part(sample.callchain, PERF_CONTEXT_KERNEL)); !in.at_end();) {
      const KernelCode::Site site = kernel.site_at(in.fixed<uint64_t>() - (interrupted ? 0 : 1), time, names);
      if (frames_.empty()) part.leaf_clues = site.clues;
      part.clues |= site.clues;
      interrupted = (site.clues & kEntersFromTrap) != 0;
      frames_.push_back(site.frame);
    }
    return part;
  }

  StackEnd add_user_frames(const SampleRecord& sample, const Registers& registers, std::string_view chain,
                           Process& process, MonoTime time) {
    ProcessCode code(context_, process, time);
    if (!chain.empty() && sample.stack.empty()) return follow_chain(chain, code);
    // A 32-bit process keeps only its innermost frame.
    const bool walkable = sample.register_abi == PERF_SAMPLE_REGS_ABI_64;
    const StackEnd end =
        unwind(registers, {registers.values[kSp], walkable ? sample.stack : ""}, code, frames_);
    if (!is_truncated(end)) return end;
    if (sample.stack_shed) return StackEnd::shed;
    return walkable ? end : StackEnd::no_rule;
  }

  /// Names the kernel's walk along frame pointers, as far as it stays in code.
  StackEnd follow_chain(std::string_view chain, ProcessCode& code) {
    uint64_t back = 0;
    for (ByteReader in(chain); !in.at_end(); back = 1) {
      const CodeSite* site = code.site_at(in.fixed<uint64_t>() - back);
      if (site == nullptr) return back == 0 ? StackEnd::bad_frame : StackEnd::unverified;
      frames_.push_back(site->frame);
    }
    return StackEnd::unverified;
  }

  ThreadId thread_id(Task& task, uint64_t cgroup_id, MonoTime time) {
    if (task.dictionary_number == names.number && task.cgroup_id == cgroup_id && time < task.id_expires)
      return task.id;
    Process& process = *task.process;
    const auto announced = new_cgroups.find(cgroup_id);
    std::string cgroup =
        announced != new_cgroups.end() ? announced->second : machine.cgroup_with_id(cgroup_id);
    if (cgroup.empty() && process.pid > 0) {
      if (time >= process.cgroup_read_at + kCgroupTrust) {
        // One that has gone stays in the group that it was last seen in, or inherited.
        if (std::string read = machine.cgroup_of_process(process.pid); !read.empty())
          process.cgroup = std::move(read);
        process.cgroup_read_at = time;
      }
      cgroup = process.cgroup;
    }
    task.id = names.builder.intern_thread(
        {process.pid, task.tid, task.comm, process.name, names.builder.intern_cgroup(cgroup)});
    task.dictionary_number = names.number;
    task.cgroup_id = cgroup_id;
    task.id_expires = time + kCgroupTrust;
    return task.id;
  }

  ProcessCode::Context context_{machine, processes, modules, names};
  Task idle_ = make_idle_task();
  FrameList frames_;
};

Symbolizer::Symbolizer(Machine& machine) : state_(std::make_unique<State>(machine)) {}
Symbolizer::~Symbolizer() = default;

void Symbolizer::add_running(const ProcessSnapshot& process) { state_->processes.add_running(process); }

void Symbolizer::observe(const PerfRecord& record) {
  ProcessTable& processes = state_->processes;
  if (const auto* mmap = std::get_if<MmapRecord>(&record.body)) {
    processes.apply(*mmap, record.time);
  } else if (const auto* fork = std::get_if<ForkRecord>(&record.body)) {
    processes.apply(*fork);
  } else if (const auto* comm = std::get_if<CommRecord>(&record.body)) {
    processes.apply(*comm);
  } else if (const auto* exit = std::get_if<ExitRecord>(&record.body)) {
    processes.apply(*exit, record.time);
  } else if (std::holds_alternative<LostRecord>(record.body)) {
    processes.distrust_all();
  } else if (const auto* symbol = std::get_if<KernelSymbolRecord>(&record.body)) {
    state_->kernel.apply(*symbol);
  } else if (const auto* cgroup = std::get_if<CgroupRecord>(&record.body)) {
    constexpr size_t kRememberedCgroups = 4096;
    if (state_->new_cgroups.size() == kRememberedCgroups) state_->new_cgroups.clear();
    state_->new_cgroups[cgroup->id] = cgroup->path;
  }
}

Sample Symbolizer::name(const SampleRecord& sample, CpuId cpu, MonoTime time) {
  return state_->name(sample, cpu, time);
}

const DictionaryBuilder& Symbolizer::names() const { return state_->names.builder; }

void Symbolizer::start_dictionary() {
  state_->names = {{}, state_->names.number + 1};
  state_->hints.clear();
}

void Symbolizer::tidy(MonoTime now) {
  state_->processes.forget_exited(now);
  if (now - state_->trimmed_at < kModuleTrimInterval) return;
  state_->trimmed_at = now;
  state_->modules.trim(now);
}

bool Symbolizer::has_kernel_names() const { return state_->kernel.has_names(); }

}  // namespace corescope
