#include "symbolizer/code/process_runtimes.h"

#include <fmt/core.h>

#include <ranges>

#include "symbolizer/frame_capture.h"

namespace corescope {

std::string unknown_version_reason(const Runtime& runtime) {
  return fmt::format("this release cannot read the frames of {}; it knows {}", runtime.name(),
                     runtime.known_versions());
}

void RuntimeErrands::note_problem(const Process& process, std::string reason) {
  constexpr size_t kMostReported = 64;
  if (reported_.size() < kMostReported && reported_.emplace(process.name, reason).second)
    problems_.push_back({process.name, std::move(reason)});
}

void RuntimeErrands::attach(Process& process, const std::shared_ptr<const Runtime>& runtime,
                            const std::string& path, uint64_t bias) {
  constexpr size_t kMostRuntimes = 8;
  if (!machine_.is_running()) return;
  if (!runtime->is_known()) {
    note_problem(process, unknown_version_reason(*runtime));
    return;
  }
  if (!process.runtimes) process.runtimes = std::make_shared<ProcessRuntimes>();
  ProcessRuntimes& own = *process.runtimes;
  if (own.all.size() == kMostRuntimes ||
      std::ranges::count(own.all, path, &ProcessRuntimes::Attached::path) != 0)
    return;
  own.all.push_back({runtime, path, bias});
  if (!own.captured && runtime->capture_plan()) own.captured = own.all.back();
  if (own.walker) return;
  own.walker = runtime->make_walker(bias, share_);
  if (!own.walker) return;
  own.walked = own.all.back();
  // Its first frames may be gone again before a leisurely drain would show them.
  latest_change_ = std::max(latest_change_, process.born_at);
}

void RuntimeErrands::request_capture(Process& process) {
  constexpr Nanos kRequestInterval = 1s;
  ProcessRuntimes& own = *process.runtimes;
  const MonoTime now = machine_.now();
  if (!own.captured || now < own.next_capture_request) return;
  own.next_capture_request = now + kRequestInterval;
  FrameCapture* const capture = machine_.frame_capture();
  const auto plan = own.captured->runtime->capture_plan();
  if (capture == nullptr || !plan) {
    note_problem(process, fmt::format("the frames of {} need BPF, which the recorder did not have; sample no "
                                      "tracepoint, leave out --bpf off, and see `corescope doctor`",
                                      own.captured->runtime->name()));
    return;
  }
  capture->learn_build(*plan);
  send_errand(
      errands_, Errand::kProc, now, [pid = process.pid](Machine& machine) { return machine.image_of(pid); },
      [capture, plan = *plan, bias = own.captured->bias](const std::optional<ImageId>& image) {
        if (image) capture->learn_image(*image, plan, bias);
      });
}

void RuntimeErrands::note_only_chain(const Process& process, MonoTime time) {
  ProcessRuntimes& own = *process.runtimes;
  if (own.all.empty() || time < own.next_report) return;
  own.next_report = time + 1s;
  note_problem(process,
               fmt::format("frame pointers do not give the frames of {}; record without --unwind fp, and "
                           "with a --max-overhead that keeps full stacks",
                           own.all.front().runtime->name()));
}

const RuntimeStretch* RuntimeErrands::recall(Process& process, const WalkPosition& from,
                                             const StackCopy& stack, MonoTime time) {
  if (is_running(process.runtimes->look)) return nullptr;
  ProcessMemory memory = ProcessMemory::recall(time);
  process.runtimes->walker->walk(from, stack, time, memory, recalled_);
  return memory.is_missed() ? nullptr : &recalled_;
}

std::shared_ptr<RuntimeQuestion> RuntimeErrands::ask(const std::shared_ptr<Process>& process,
                                                     const WalkPosition& from, MonoTime time,
                                                     Attempt& attempt) {
  ProcessRuntimes& own = *process->runtimes;
  if (!own.looking_time.has_time(time)) {
    attempt.note(DegradationCause::stacks_shed);
    return nullptr;
  }
  if (!own.next_look) {
    own.next_look = std::make_shared<Wait>(Wait{machine_.now()});
    asking_.push_back(process);
    latest_change_ = std::max(latest_change_, process->born_at);
  }
  // One that hangs keeps the walker.
  if (!attempt.await(own.next_look, is_running(own.look) ? time - own.look->since : 0ns)) return nullptr;
  const auto question =
      std::make_shared<RuntimeQuestion>(RuntimeQuestion{from, time, nullptr, own.next_look});
  own.questions.push_back(question);
  return question;
}

void RuntimeErrands::send_questions() {
  std::erase_if(asking_, [this](const std::weak_ptr<Process>& weak) {
    const auto process = weak.lock();
    if (!process || !process->runtimes || !process->runtimes->next_look) return true;
    if (!is_running(process->runtimes->look)) start_look(process);
    return !process->runtimes->next_look;
  });
}

void RuntimeErrands::start_look(const std::shared_ptr<Process>& process) {
  ProcessRuntimes& own = *process->runtimes;
  std::vector<std::shared_ptr<RuntimeQuestion>> questions;
  for (const auto& weak : own.questions) {
    if (auto question = weak.lock(); question && question->sample) questions.push_back(std::move(question));
  }
  struct Findings {
    bool is_forbidden = false;
    bool is_unknown_build = false;
    bool was_surprised = false;
    bool has_learned = false;
  };
  const auto found = std::make_shared<Findings>();
  const auto answer = [questions = std::move(questions), walker = own.walker, pid = process->pid,
                       found](Machine& machine) {
    ProcessMemory memory(
        [&](uint64_t address, std::span<char> bytes) { return machine.read_memory(pid, address, bytes); },
        machine.now());
    // The objects of the newest are least likely to have moved, and what they show then names the older ones.
    for (const auto& question : questions | std::views::reverse)
      walker->walk(question->from, question->sample->user.stack, question->time, memory, question->answer);
    *found = {memory.is_forbidden(), !questions.empty() && questions.front()->answer.is_unknown_build,
              memory.surprises != 0, memory.has_taught};
  };
  const auto done = [this, wait = own.next_look, weak = std::weak_ptr(process), found](Nanos cost) {
    wait->is_over = true;
    time_spent_ += cost;
    const auto alive = weak.lock();
    if (!alive || !alive->runtimes || !alive->runtimes->walked) return;
    alive->runtimes->looking_time.charge(cost, machine_.now());
    if (found->was_surprised) latest_change_ = machine_.now();
    if (found->has_learned) latest_lesson_ = machine_.now();
    if (found->is_unknown_build)
      note_problem(*alive, unknown_version_reason(*alive->runtimes->walked->runtime));
    if (found->is_forbidden)
      note_problem(*alive, "the recorder may not read its memory; run with sudo, or grant CAP_SYS_PTRACE");
  };
  if (!errands_.start({Errand::kMemory, answer, done})) return;
  own.questions.clear();
  own.look = std::exchange(own.next_look, nullptr);
}

Nanos RuntimeErrands::patience(MonoTime now) const {
  // The samples that are still in their rings when a process exits can be named only from what is known. So
  // they stay there for a small part of its age, and for less while its samples keep showing new code.
  struct Pace {
    int part_of_age;
    Nanos shortest;
  };
  constexpr Pace kUsual{30, 25ms};
  constexpr Pace kWithNewCode{150, 15ms};
  constexpr Nanos kCodeIsNewFor = 500ms;
  const Pace pace = now - latest_lesson_ < kCodeIsNewFor ? kWithNewCode : kUsual;
  return latest_change_ ? std::max(pace.shortest, (now - *latest_change_) / pace.part_of_age) : kMaxTime;
}

}  // namespace corescope
