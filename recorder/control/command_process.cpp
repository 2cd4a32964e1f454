#include "recorder/control/command_process.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "formats/error.h"
#include "formats/text/printable.h"

namespace corescope {

CommandProcess::CommandProcess(std::vector<std::string> arguments) : arguments_(std::move(arguments)) {
  std::vector<char*> argv;
  argv.reserve(arguments_.size() + 1);
  for (std::string& argument : arguments_) argv.push_back(argument.data());
  argv.push_back(nullptr);
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) pid_ = ::fork();
  if (pid_ < 0) {
    throw Error("cannot start a process: {}; check `ulimit -u` and free memory", errno_text(errno));
  }
  channel_ = File(ends[pid_ == 0 ? 1 : 0]);
  ::close(ends[pid_ == 0 ? 0 : 1]);
  if (pid_ != 0) return;

  // A byte means go. The end of the channel means that the recorder has given up.
  if (char go = 0; TEMP_FAILURE_RETRY(::read(channel_.descriptor(), &go, 1)) == 1) {
    ::execvp(argv[0], argv.data());
    const int cause = errno;
    ::send(channel_.descriptor(), &cause, sizeof cause, MSG_NOSIGNAL);
  }
  ::_exit(127);
}

CommandProcess::~CommandProcess() { finish(); }

void CommandProcess::start() {
  ::send(channel_.descriptor(), "g", 1, MSG_NOSIGNAL);
  int cause = 0;
  if (TEMP_FAILURE_RETRY(::read(channel_.descriptor(), &cause, sizeof cause)) > 0) {
    throw Error("cannot run {}: {}; check its name and PATH", printable(arguments_.front()),
                errno_text(cause));
  }
}

bool CommandProcess::has_exited() {
  if (int status = 0; !wait_status_ && ::waitpid(pid_, &status, WNOHANG) != 0) wait_status_ = status;
  return wait_status_.has_value();
}

int CommandProcess::finish() {
  channel_ = {};
  if (!has_exited()) {
    ::kill(pid_, SIGTERM);
    int status = 0;
    TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
    wait_status_ = WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM ? 0 : status;
  }
  const int status = wait_status_.value_or(0);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace corescope
