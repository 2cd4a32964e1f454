#pragma once

#include <absl/container/flat_hash_set.h>

#include "formats/model/stack_problems.h"
#include "symbolizer/code/user_side.h"
#include "symbolizer/process/process_table.h"
#include "symbolizer/runtimes/runtime.h"

namespace corescope {

/// One stretch of one sample's stack, for a runtime to walk.
struct RuntimeQuestion {
  WalkPosition from;
  MonoTime time;
  std::shared_ptr<const KeptUserSide> sample;  ///< Set once the sample waits.
  WaitPointer wait;
  RuntimeStretch answer;  ///< An errand has it until `wait` is over.
};

/// The runtimes in one process.
struct ProcessRuntimes {
  struct Attached {
    std::shared_ptr<const Runtime> runtime;
    std::string path;
    uint64_t bias = 0;
  };
  std::vector<Attached> all;
  MonoTime next_search;  ///< Among the files that it has mapped.
  MonoTime next_report;

  /// Of the runtime whose frames are captured with each sample.
  std::optional<Attached> captured;
  MonoTime next_capture_request;

  /// Of the runtime whose frames are on the stack. An errand has the walker while `look` runs.
  std::optional<Attached> walked;
  std::shared_ptr<FrameWalker> walker;
  WaitPointer look;
  /// A compiler that has just started has new code in every sample.
  TimeAllowance looking_time{5 * kCoresForOneProcess, kSavedForOneProcess};
  /// The questions for the next look. Their samples may give up meanwhile.
  std::vector<std::weak_ptr<RuntimeQuestion>> questions;
  WaitPointer next_look;
  size_t suspected_copies = 0;
};

/// Does for all processes what their runtimes need of the machine. Reading a process's memory can hang, so
/// its samples leave their questions here, and one errand answers all that a batch has left.
class RuntimeErrands {
 public:
  RuntimeErrands(Machine& machine, Errands& errands, std::shared_ptr<MemoryShare> share)
      : machine_(machine), errands_(errands), share_(std::move(share)) {}

  /// Call for each runtime that a walk meets.
  void attach(Process& process, const std::shared_ptr<const Runtime>& runtime, const std::string& path,
              uint64_t bias);

  /// For a sample of a process with a `captured` runtime, of which nothing was captured.
  void request_capture(Process& process);

  /// For a sample of a process with a runtime, of which only the frame pointers' chain was taken.
  void note_only_chain(const Process& process, MonoTime time);

  /// For both, the process must have a walker. The first goes by what that remembers, and is null if that is
  /// not enough. Its result is valid until the next call.
  const RuntimeStretch* recall(Process& process, const WalkPosition& from, const StackCopy& stack,
                               MonoTime time);
  /// Null if the sample is to go without.
  std::shared_ptr<RuntimeQuestion> ask(const std::shared_ptr<Process>& process, const WalkPosition& from,
                                       MonoTime time, Attempt& attempt);
  /// Starts the errands for the questions so far. Call when no more are about to come.
  void send_questions();

  /// How long samples may stay in their rings. A young process may exit at any time, and its memory with
  /// it. One that has just replaced code may do so again.
  Nanos patience(MonoTime now) const;
  /// The CPU time of all looks so far.
  Nanos time_spent() const { return time_spent_; }

  /// Each is reported once, until `forget_problems`.
  std::vector<StackProblem> take_problems() { return std::exchange(problems_, {}); }
  void forget_problems() { reported_.clear(); }

 private:
  void start_look(const std::shared_ptr<Process>& process);
  void note_problem(const Process& process, std::string reason);

  Machine& machine_;
  Errands& errands_;
  std::shared_ptr<MemoryShare> share_;
  RuntimeStretch recalled_;
  std::vector<std::weak_ptr<Process>> asking_;
  std::optional<MonoTime> latest_change_;
  MonoTime latest_lesson_;  ///< When a look last found something new.
  Nanos time_spent_{};
  std::vector<StackProblem> problems_;
  absl::flat_hash_set<std::pair<std::string, std::string>> reported_;
};

/// The `reason` of a `StackProblem`.
std::string unknown_version_reason(const Runtime& runtime);

}  // namespace corescope
