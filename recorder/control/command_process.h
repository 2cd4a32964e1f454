#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/bytes/file.h"
#include "formats/model/ids.h"

namespace corescope {

/// The user's command: forked at once, and held back from exec until its events are ready.
class CommandProcess {
 public:
  /// Call before any thread is started or any limit changed, since the command inherits this process.
  explicit CommandProcess(std::vector<std::string> arguments);
  CommandProcess(const CommandProcess&) = delete;
  ~CommandProcess();

  Pid pid() const { return pid_; }

  /// Lets it exec. Throws if that fails.
  void start();

  bool has_exited();

  /// Ends it with SIGTERM if it is still running. Returns its exit status as a shell gives it, or 0 if
  /// our signal ended it.
  int finish();

 private:
  std::vector<std::string> arguments_;
  Pid pid_ = -1;
  File channel_;
  std::optional<int> wait_status_;
};

}  // namespace corescope
