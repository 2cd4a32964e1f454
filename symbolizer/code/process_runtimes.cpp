#include "symbolizer/code/process_runtimes.h"

#include <fmt/core.h>

#include "symbolizer/frame_capture.h"

namespace corescope {

std::string unknown_version_reason(const Runtime& runtime) {
  return fmt::format(
      "this release cannot read the frames of {}; run a version that the manual lists, or have it write a "
      "perf map",
      runtime.name());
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
  if (!own.walker && (own.walker = runtime->make_walker(bias, share_))) own.walked = own.all.back();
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
    note_problem(
        process,
        fmt::format("the frames of {} need BPF, which the recorder did not have; `corescope doctor` says why",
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

const RuntimeStretch* RuntimeErrands::recall(Process& process, const WalkPosition& from,
                                             const StackCopy& stack, MonoTime time) {
  if (is_running(process.runtimes->look)) return nullptr;
  ProcessMemory memory = ProcessMemory::recall(time);
  process.runtimes->walker->walk(from, stack, memory, recalled_);
  return memory.is_missed() ? nullptr : &recalled_;
}

std::shared_ptr<RuntimeQuestion> RuntimeErrands::ask(const std::shared_ptr<Process>& process,
                                                     const WalkPosition& from, MonoTime time,
                                                     Attempt& attempt) {
  ProcessRuntimes& own = *process->runtimes;
  if (!own.next_look) {
    own.next_look = std::make_shared<Wait>(Wait{machine_.now()});
    asking_.push_back(process);
    youngest_birth_ = std::max(youngest_birth_, process->born_at);
  }
  // One that hangs keeps the walker.
  if (!attempt.await(own.next_look, is_running(own.look) ? time - own.look->since : 0ns)) return nullptr;
  const auto question = std::make_shared<RuntimeQuestion>(RuntimeQuestion{from, nullptr, own.next_look});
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
  const auto is_forbidden = std::make_shared<bool>();
  const auto answer = [questions = std::move(questions), walker = own.walker, pid = process->pid,
                       is_forbidden](Machine& machine) {
    ProcessMemory memory(
        [&](uint64_t address, std::span<char> bytes) { return machine.read_memory(pid, address, bytes); },
        machine.now());
    for (const auto& question : questions)
      walker->walk(question->from, question->sample->user.stack, memory, question->answer);
    *is_forbidden = memory.is_forbidden();
  };
  const auto done = [this, wait = own.next_look, weak = std::weak_ptr(process), is_forbidden](Nanos cost) {
    wait->is_over = true;
    time_spent_ += cost;
    if (const auto alive = weak.lock(); alive && *is_forbidden)
      note_problem(*alive, "the recorder may not read its memory; run with sudo, or grant CAP_SYS_PTRACE");
  };
  if (!errands_.start({Errand::kMemory, answer, done})) return;
  own.questions.clear();
  own.look = std::exchange(own.next_look, nullptr);
}

Nanos RuntimeErrands::patience(MonoTime now) const {
  // Whenever it exits, a sixtieth of its samples are then still to be named, and most of those are in known
  // code.
  constexpr int kPartOfAge = 30;
  constexpr Nanos kShortest = 25ms;
  return youngest_birth_ ? std::max(kShortest, (now - *youngest_birth_) / kPartOfAge) : kMaxTime;
}

}  // namespace corescope
