#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/bytes/file.h"
#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

/// The user's command: forked at once, and held back from exec until its events are ready.
class CommandProcess {
 public:
  /// Its name until the exec, by which the kernel's records of that time are known.
  static constexpr const char* kNameBeforeExec = "corescope-start";

  /// Call before any thread is started or any limit changed, since the command inherits this process.
  explicit CommandProcess(std::vector<std::string> arguments);
  CommandProcess(const CommandProcess&) = delete;
  /// Sends no signal: one that was never started exits by itself, and one that was runs on.
  ~CommandProcess();

  Pid pid() const { return pid_; }

  /// Lets it exec. Throws if that fails; if its file is slow to answer, `has_exited` throws later.
  void start();

  bool has_exited();
  bool is_running() { return is_started_ && !wait_for(0ns); }
  /// True if it has exited by then.
  bool wait_for(Nanos patience);

  /// Sends it SIGTERM if it is still running, for when the user has ended the recording. Returns its exit
  /// status as a shell gives it, or 0 if our signal ended it. Empty if it still runs after `patience`.
  std::optional<int> finish(Nanos patience);

 private:
  void check_exec(Nanos patience);

  std::vector<std::string> arguments_;
  bool is_started_ = false;
  bool is_signalled_ = false;
  Pid pid_ = -1;
  File channel_;
  std::optional<int> wait_status_;
};

}  // namespace corescope
