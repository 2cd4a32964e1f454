#include "symbolizer/symbolizer.h"

#include <linux/perf_event.h>

#include "formats/bytes/byte_reader.h"
#include "symbolizer/code/kernel_code.h"
#include "symbolizer/code/language_frames.h"
#include "symbolizer/code/lookahead.h"
#include "symbolizer/code/process_code.h"
#include "symbolizer/code/skid.h"
#include "symbolizer/process/cgroup_names.h"

namespace corescope {
namespace {

constexpr Nanos kModuleTrimInterval = 10s;
/// A capture that ends after this many frames has run out of room, and not met a bad one.
constexpr size_t kDeepCapture = 1000;

}  // namespace

/// The steps that a sample has yet to take, and what they need. The records that follow it change the process
/// table, so it has its own copy of whatever they could change.
struct Naming::Rest {
  CpuId cpu = kUnknownCpu;
  std::shared_ptr<Process> process;
  bool needs_process = false;

  bool needs_thread = false;
  Thread thread;
  uint64_t cgroup_id = 0;

  bool needs_walk = false;
  UserSide user;
  std::shared_ptr<const KeptUserSide> kept;  ///< What `user` points into, once the sample waits.
  /// As it was at the sample. Null for the process's current one.
  std::shared_ptr<const AddressSpace> code;
  size_t code_bytes = 0;  ///< What keeping it may cost.
  bool may_lack_user_stack = false;
  bool awaits_holes = false;
  bool has_filled_holes = false;

  bool needs_stack = false;
  FrameList frames;
  size_t kernel_frames = 0;
  bool is_kernel_cut = false;
  bool has_exact_leaf = false;           ///< It comes before the user frames, which are from a little later.
  std::vector<uint64_t> stack_pointers;  ///< Of the user frames, if frames were captured.
  OpenParts open;
  StackEnd end = StackEnd::complete;
};

Naming::Naming() = default;
Naming::Naming(Naming&&) noexcept = default;
Naming& Naming::operator=(Naming&&) noexcept = default;
Naming::~Naming() = default;

size_t Naming::memory() const {
  if (!rest_) return 0;
  return sizeof *this + sizeof *rest_ + (rest_->kept ? sizeof(KeptUserSide) + rest_->kept->bytes.size() : 0) +
         rest_->code_bytes + (rest_->frames.capacity() * sizeof(FrameId)) +
         (rest_->open.frames.capacity() * sizeof(OpenFrame)) +
         (rest_->stack_pointers.capacity() * sizeof(uint64_t));
}

class Symbolizer::State {
 public:
  State(Machine& machine, Errands& errands, const SymbolizerLimits& limits)
      : errands(errands),
        processes(machine, errands, limits.processes),
        cgroups(machine, errands),
        modules(machine, errands, limits.tables),
        kernel(machine),
        names{{}, 1, limits.dictionary},
        jit_share(std::make_shared<MemoryShare>(limits.jit_names)),
        runtimes(machine, errands, jit_share),
        languages(machine, names, jit_share),
        context{machine, errands, processes, modules, runtimes, names, jit_share} {}

  Naming begin(const SampleRecord& sample, CpuId cpu, MonoTime time) {
    Naming::Rest& rest = current_;
    rest.cpu = cpu;
    rest.frames.clear();
    const KernelPart kernel_part = add_kernel_frames(sample, time, rest.frames);
    rest.kernel_frames = rest.frames.size();
    rest.user = user_side_of(sample);
    rest.is_kernel_cut = sample.is_chain_cut && rest.user.stack.chain.empty() && rest.kernel_frames != 0;
    rest.has_exact_leaf = false;
    const bool has_user_side = rest.user.exists();
    // Seen from inside a pid namespace, the tasks outside it have the idle task's number.
    const bool idle_task = sample.tid == 0 && !has_user_side && (kernel_part.clues & kStartsThread) == 0;
    Task& task = idle_task ? idle_ : processes.sampled_task(sample.pid, sample.tid, time);

    Naming naming;
    naming.sample = {time, sample.period, task.id, {}, kind_of(sample, kernel_part, idle_task)};
    if (sample.tid == 0 && !idle_task) naming.attempt.note(DegradationCause::pid_namespace);
    rest.process = task.process;
    rest.needs_process = !processes.knows(*task.process, time);
    rest.cgroup_id = idle_task ? 0 : sample.cgroup;
    rest.needs_thread = rest.needs_process || task.dictionary_number != names.number ||
                        task.cgroup_id != rest.cgroup_id || time >= task.id_expires;
    if (rest.needs_thread) rest.thread = {task.process->pid, task.tid, task.comm, task.process->name, {}};
    rest.needs_walk = has_user_side;
    rest.awaits_holes = rest.has_filled_holes = false;
    rest.needs_stack = true;
    rest.may_lack_user_stack = (kernel_part.clues & kDropsUserStack) != 0 ||
                               (task.exited && sample.mode == CpuMode::kernel && sample.stack.empty());
    rest.end = sample.is_leaf_only ? StackEnd::unverified : StackEnd::complete;
    if (!has_user_side && (kernel_part.clues & kStartsThread) == 0 && rest.may_lack_user_stack)
      rest.end = StackEnd::no_user_stack;

    const bool is_new_thread = rest.needs_thread && !rest.needs_process;
    const bool is_done = advance(naming, rest);
    if (is_new_thread && !rest.needs_thread) {
      task.id = naming.sample.thread;
      task.dictionary_number = names.number;
      task.cgroup_id = rest.cgroup_id;
      task.id_expires = time + kCgroupTrust;
    }
    if (!is_done) naming.rest_ = copy_to_keep(rest);
    rest.process.reset();
    rest.code.reset();
    rest.open.frames.clear();
    rest.open.questions.clear();
    return naming;
  }

  /// Takes the steps that can be taken. True if none is left.
  bool advance(Naming& naming, Naming::Rest& rest) {
    if (rest.needs_process && !learn_process(naming, rest)) return false;
    if (rest.needs_thread) name_thread(naming, rest);
    if (rest.needs_stack) name_stack(naming, rest);
    if (rest.kept) give_stack_to_question(rest);
    return !rest.needs_thread && !rest.needs_stack;
  }

  bool meet_runtimes() {
    bool is_done = true;
    for (const auto& process : processes.all_processes()) {
      OpenParts open;
      Attempt attempt;
      ProcessCode code(context, process, context.machine.now(), open, attempt);
      code.use(*process->code);
      is_done = code.meet_usual_runtimes() && is_done;
      runtimes.request_capture(*process);
      if (process->runtimes->all.empty()) process->runtimes.reset();
    }
    return is_done;
  }

  Errands& errands;
  ProcessTable processes;
  CgroupNames cgroups;
  ModuleCache modules;
  KernelCode kernel;
  OpenDictionary names;
  std::shared_ptr<MemoryShare> jit_share;
  RuntimeErrands runtimes;
  LanguageFrames languages;
  ProcessCode::Context context;
  Lookahead lookahead;
  std::vector<StackHint> hints;
  MonoTime trimmed_at;
  MonoTime language_seen_at;

 private:
  struct KernelPart {
    KernelClues clues = 0;
    KernelClues leaf_clues = 0;
  };

  static SampleKind kind_of(const SampleRecord& sample, KernelPart kernel_part, bool idle_task) {
    if (sample.mode == CpuMode::guest || (kernel_part.leaf_clues & kEntersGuest) != 0)
      return SampleKind::guest;
    if (sample.mode == CpuMode::user) return SampleKind::user;
    if ((kernel_part.clues & kRunsSoftirqs) != 0) return SampleKind::softirq;
    const bool is_idle = idle_task && !shows_interrupt_work(kernel_part.clues, sample.trigger);
    return is_idle ? SampleKind::idle : SampleKind::kernel;
  }

  static Task make_idle_task() {
    Task task;
    task.tid = 0;
    task.process = std::make_shared<Process>();
    task.process->pid = 0;
    task.comm = task.process->name = "swapper";
    return task;
  }

  static std::unique_ptr<Naming::Rest> copy_to_keep(const Naming::Rest& current) {
    auto rest = std::make_unique<Naming::Rest>(current);
    if (!rest->needs_stack) return rest;
    if (!rest->needs_walk) rest->user.stack = {};
    rest->kept = std::make_shared<const KeptUserSide>(rest->user);
    rest->user = rest->kept->user;
    give_stack_to_question(*rest);
    if (rest->needs_walk && !rest->needs_process) keep_code(*rest);
    return rest;
  }

  static void give_stack_to_question(Naming::Rest& rest) {
    if (!rest.open.questions.empty() && !rest.open.questions.back()->sample)
      rest.open.questions.back()->sample = rest.kept;
  }

  static void keep_code(Naming::Rest& rest) {
    if (rest.code) return;
    const std::shared_ptr<AddressSpace>& code = rest.process->code;
    // Its first holder makes the next mapping copy it.
    rest.code_bytes = code.use_count() == 1 ? code->size() * AddressSpace::kBytesPerRange : 0;
    rest.code = code;
  }

  KernelPart add_kernel_frames(const SampleRecord& sample, MonoTime time, FrameList& frames) {
    KernelPart part;
    // The interrupt may have come after the thread had entered the kernel.
    if (sample.has_exact_ip && sample.mode == CpuMode::user) return part;
    bool interrupted = true;
    for (ByteReader in(chain_part(sample.callchain, PERF_CONTEXT_KERNEL)); !in.at_end();) {
      const KernelCode::Site site = kernel.site_at(in.fixed<uint64_t>() - (interrupted ? 0 : 1), time, names);
      if (frames.empty()) part.leaf_clues = site.clues;
      part.clues |= site.clues;
      interrupted = (site.clues & kEntersFromTrap) != 0;
      frames.push_back(site.frame);
    }
    if (sample.has_exact_ip && sample.mode == CpuMode::kernel) {
      const KernelCode::Site site = kernel.site_at(sample.ip, time, names);
      part.clues |= part.leaf_clues = site.clues;
      frames.insert(frames.begin(), site.frame);
      drop_skid(frames, names.builder.dictionary());
    }
    return part;
  }

  /// For a process of which records are missing. False if the sample is to wait.
  bool learn_process(Naming& naming, Naming::Rest& rest) {
    if (processes.knows(*rest.process, naming.sample.time)) {
      keep_code(rest);
    } else if (const WaitPointer reading = processes.read_again(rest.process, rest.thread.tid);
               naming.attempt.await(reading, context.machine.now())) {
      return false;
    } else {
      // The mappings that we have may be those of another program.
      rest.code = std::make_shared<AddressSpace>();
    }
    if (const Task* task = processes.find_task(*rest.process, rest.thread.tid)) rest.thread.comm = task->comm;
    rest.thread.process = rest.process->name;
    rest.needs_process = false;
    return true;
  }

  void name_thread(Naming& naming, Naming::Rest& rest) {
    const auto cgroup = cgroups.path_of(rest.process, rest.cgroup_id, naming.sample.time, naming.attempt);
    if (!cgroup) return;
    if (rest.process->is_partial && rest.thread.comm.empty()) naming.attempt.note(DegradationCause::memory);
    rest.thread.cgroup = names.builder.intern_cgroup(*cgroup);
    naming.sample.thread = names.builder.intern_thread(rest.thread);
    rest.needs_thread = false;
  }

  /// For a walk that has led where mappings were skipped. True if the sample is to wait and walk again.
  bool await_skipped_mappings(Naming::Rest& rest, Attempt& attempt) {
    if (!attempt.await(processes.read_again(rest.process, -1), context.machine.now())) return false;
    rest.awaits_holes = true;
    return true;
  }

  /// False if it has to wait for a module or for mappings.
  bool walk(Naming::Rest& rest, MonoTime time, ProcessCode& code, Attempt& attempt) {
    if (rest.awaits_holes && !is_running(rest.process->reading)) {
      rest.awaits_holes = false;
      rest.code = ProcessTable::code_for(*rest.process, time);
      rest.has_filled_holes = true;
    }
    if (names.is_full()) {
      attempt.note(DegradationCause::memory);
      rest.end = StackEnd::shed;
      rest.user.captured_frames.reset();
      return true;
    }
    code.use(rest.code ? *rest.code : *rest.process->code);
    rest.stack_pointers.clear();
    rest.end = add_user_frames(rest.user, code, rest.frames,
                               rest.user.captured_frames ? &rest.stack_pointers : nullptr);
    const CodeSite* exact = rest.user.exact_ip != 0 ? code.site_at(rest.user.exact_ip) : nullptr;
    rest.has_exact_leaf = exact != nullptr;
    if (exact != nullptr) rest.frames.insert(rest.frames.begin(), exact->frame);
    const bool is_in_hole = is_truncated(rest.end) && code.met_no_mapping() &&
                            (rest.process->holes != 0 || rest.process->unsure.holds_at(time));
    // The walk may have ended before it met the runtime whose frames were captured.
    if (rest.user.captured_frames && !code.is_unfinished() &&
        (!rest.process->runtimes || !rest.process->runtimes->captured))
      code.meet_usual_runtimes();
    if (code.is_unfinished() ||
        (is_in_hole && !rest.has_filled_holes && await_skipped_mappings(rest, attempt))) {
      rest.frames.resize(rest.kernel_frames);
      rest.open.frames.clear();
      return false;
    }
    if (is_truncated(rest.end) && rest.may_lack_user_stack) {
      rest.frames.resize(rest.kernel_frames);
      rest.end = StackEnd::no_user_stack;
      rest.user.captured_frames.reset();
    } else if (rest.end == StackEnd::shed) {
      attempt.note(DegradationCause::stacks_shed);
    } else if (rest.end == StackEnd::bad_frame && (rest.process->is_partial || is_in_hole)) {
      attempt.note(DegradationCause::memory);
    }
    return true;
  }

  void add_language(Naming::Rest& rest, MonoTime time) {
    const ProcessRuntimes& own = *rest.process->runtimes;
    if (own.walker || (own.captured && context.machine.frame_capture() != nullptr)) language_seen_at = time;
    if (own.captured && rest.user.captured_frames) {
      const bool is_whole = languages.add_captured(own, *rest.user.captured_frames, rest.stack_pointers,
                                                   rest.frames, rest.kernel_frames);
      if (!is_whole && !is_truncated(rest.end))
        rest.end = rest.frames.size() < kDeepCapture ? StackEnd::bad_frame : StackEnd::too_deep;
    } else if (rest.user.registers.has(kIp)) {
      runtimes.request_capture(*rest.process);
    } else if (!rest.user.stack.chain.empty()) {
      runtimes.note_only_chain(*rest.process, time);
    }
    languages.mark_plumbing(own, std::span(rest.frames).subspan(rest.kernel_frames));
  }

  /// The frames that are missing lie between the kernel's and the program's.
  void mark_kernel_cut(Naming::Rest& rest) {
    if (rest.frames.size() > rest.kernel_frames)
      rest.frames.insert(rest.frames.begin() + static_cast<ptrdiff_t>(rest.kernel_frames),
                         KernelCode::gap(names));
    if (!is_truncated(rest.end)) rest.end = StackEnd::too_deep;
  }

  void name_stack(Naming& naming, Naming::Rest& rest) {
    ProcessCode code(context, rest.process, naming.sample.time, rest.open, naming.attempt);
    if (rest.needs_walk) {
      if (!walk(rest, naming.sample.time, code, naming.attempt)) return;
      rest.needs_walk = false;
      rest.open.questions.clear();
      if (!rest.user.captured_frames) rest.kept.reset();
      rest.code.reset();
      rest.code_bytes = 0;
    }
    if (!rest.open.frames.empty() && !code.name_open_frames(rest.frames)) return;
    if (rest.has_exact_leaf && drop_skid(rest.frames, names.builder.dictionary()) > 1 &&
        rest.stack_pointers.size() > 1)
      rest.stack_pointers.erase(rest.stack_pointers.begin() + 1);
    if (rest.process->runtimes) add_language(rest, naming.sample.time);
    if (rest.is_kernel_cut) mark_kernel_cut(rest);
    const size_t place = rest.cpu < kUnknownCpu ? index_of(rest.cpu) : 0;
    if (place >= hints.size()) hints.resize(place + 1);
    naming.sample.stack = names.builder.intern_stack(rest.frames, rest.end, hints[place]);
    rest.needs_stack = false;
  }

  Task idle_ = make_idle_task();
  /// That of the sample in `begin`. Nearly all are done there, and allocate nothing.
  Naming::Rest current_;
};

Symbolizer::Symbolizer(Machine& machine)
    : own_errands_(std::make_unique<InlineErrands>(machine)),
      state_(std::make_unique<State>(machine, *own_errands_, SymbolizerLimits{})) {}

Symbolizer::Symbolizer(Machine& machine, Errands& errands, const SymbolizerLimits& limits)
    : state_(std::make_unique<State>(machine, errands, limits)) {}

Symbolizer::~Symbolizer() = default;

void Symbolizer::add_running(const ProcessSnapshot& process) { state_->processes.add_running(process); }

bool Symbolizer::meet_runtimes() { return state_->meet_runtimes(); }

void Symbolizer::observe(const PerfRecord& record) {
  ProcessTable& processes = state_->processes;
  if (const auto* mmap = std::get_if<MmapRecord>(&record.body)) {
    processes.apply(*mmap, record.time);
  } else if (const auto* fork = std::get_if<ForkRecord>(&record.body)) {
    processes.apply(*fork, record.time);
  } else if (const auto* comm = std::get_if<CommRecord>(&record.body)) {
    processes.apply(*comm, record.time);
  } else if (const auto* exit = std::get_if<ExitRecord>(&record.body)) {
    processes.apply(*exit, record.time);
  } else if (const auto* skipped = std::get_if<SkippedMappingsRecord>(&record.body)) {
    processes.apply(*skipped);
  } else if (std::holds_alternative<LostRecord>(record.body)) {
    processes.distrust_all();
  } else if (const auto* symbol = std::get_if<KernelSymbolRecord>(&record.body)) {
    state_->kernel.apply(*symbol);
  } else if (const auto* cgroup = std::get_if<CgroupRecord>(&record.body)) {
    state_->cgroups.remember(cgroup->id, cgroup->path);
  } else if (const auto* code = std::get_if<CapturedCodeRecord>(&record.body)) {
    state_->languages.remember(*code);
  }
}

void Symbolizer::look_ahead(std::span<const SampleRecord* const> samples) {
  if (state_->names.is_full()) return;
  for (const SampleRecord* sample : samples) {
    const AddressSpace* code = state_->processes.code_of_task(sample->tid);
    if (code == nullptr || sample->register_abi != PERF_SAMPLE_REGS_ABI_64) continue;
    const Registers registers = registers_of(*sample);
    state_->lookahead.add(*code, architecture_of(*sample), registers, {registers.values[kSp], sample->stack});
  }
  state_->lookahead.run(state_->names);
}

Naming Symbolizer::begin(const SampleRecord& sample, CpuId cpu, MonoTime time) {
  return state_->begin(sample, cpu, time);
}

void Symbolizer::resume(Naming& naming, bool may_wait) {
  naming.attempt.may_wait = may_wait;
  naming.attempt.waits = false;
  if (naming.rest_ && state_->advance(naming, *naming.rest_)) naming.rest_.reset();
}

bool Symbolizer::collect() { return state_->errands.collect(); }

void Symbolizer::send_errands() { state_->runtimes.send_questions(); }

Sample Symbolizer::name(const SampleRecord& sample, CpuId cpu, MonoTime time) {
  Naming naming = begin(sample, cpu, time);
  while (!naming.is_done()) {
    send_errands();
    resume(naming, /*may_wait=*/collect());
  }
  return naming.sample;
}

const DictionaryBuilder& Symbolizer::names() const { return state_->names.builder; }

DictionaryBuilder& Symbolizer::names() { return state_->names.builder; }

DictionaryBuilder Symbolizer::start_dictionary() {
  DictionaryBuilder old = std::move(state_->names.builder);
  state_->names = {{}, state_->names.number + 1, state_->names.limit};
  state_->modules.forget_ids(state_->names);
  state_->hints.clear();
  state_->runtimes.forget_problems();
  return old;
}

void Symbolizer::tidy(MonoTime now) {
  state_->processes.forget_exited(now);
  if (now - state_->trimmed_at < kModuleTrimInterval) return;
  state_->trimmed_at = now;
  state_->modules.trim(now);
  if (const MemoryShare& jit = *state_->jit_share; jit.room() < jit.limit() / 3)
    state_->processes.forget_jit_names(now - kModuleTrimInterval);
}

bool Symbolizer::has_kernel_names() const { return state_->kernel.has_names(); }

std::string_view Symbolizer::kernel_function_at(uint64_t address) const {
  return state_->kernel.function_at(address);
}

Nanos Symbolizer::patience() const { return state_->runtimes.patience(state_->context.machine.now()); }

bool Symbolizer::sees_languages() const {
  return state_->language_seen_at + 3s > state_->context.machine.now();
}

Nanos Symbolizer::time_in_runtimes() const { return state_->runtimes.time_spent(); }

std::vector<StackProblem> Symbolizer::take_problems() { return state_->runtimes.take_problems(); }

}  // namespace corescope
