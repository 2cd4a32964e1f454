#include "recorder/control/command_process.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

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

  ::prctl(PR_SET_NAME, kNameBeforeExec);
  // A byte means go. The end of the channel means that the recorder has given up.
  if (char go = 0; TEMP_FAILURE_RETRY(::read(channel_.descriptor(), &go, 1)) == 1) {
    ::execvp(argv[0], argv.data());
    const int cause = errno;
    ::send(channel_.descriptor(), &cause, sizeof cause, MSG_NOSIGNAL);
  }
  ::_exit(127);
}

CommandProcess::~CommandProcess() {
  channel_ = {};
  if (!is_started_) wait_for(1s);
}

void CommandProcess::start() {
  ::send(channel_.descriptor(), "g", 1, MSG_NOSIGNAL);
  is_started_ = true;
  // Short, since nothing is drained meanwhile. An exec that fails does so at once.
  check_exec(50ms);
}

void CommandProcess::check_exec(Nanos patience) {
  pollfd answer{channel_.descriptor(), POLLIN, 0};
  if (!channel_ || TEMP_FAILURE_RETRY(::poll(&answer, 1, static_cast<int>(patience / 1ms))) <= 0) return;
  int cause = 0;
  if (TEMP_FAILURE_RETRY(::read(std::exchange(channel_, {}).descriptor(), &cause, sizeof cause)) <= 0) return;
  is_started_ = false;
  throw Error("cannot run {}: {}; check its name, its rights and PATH", printable(arguments_.front()),
              errno_text(cause));
}

bool CommandProcess::has_exited() {
  const bool is_over = wait_for(0ns);
  check_exec(0ns);
  return is_over;
}

bool CommandProcess::wait_for(Nanos patience) {
  const MonoTime start = std::chrono::steady_clock::now();
  for (Nanos pause = 1ms; !wait_status_; pause = std::min<Nanos>(2 * pause, 100ms)) {
    if (int status = 0; ::waitpid(pid_, &status, WNOHANG) != 0) {
      wait_status_ = status;
    } else if (std::chrono::steady_clock::now() - start >= patience) {
      break;
    } else {
      std::this_thread::sleep_for(pause);
    }
  }
  return wait_status_.has_value();
}

std::optional<int> CommandProcess::finish(Nanos patience) {
  if (!is_signalled_) is_signalled_ = is_running() && ::kill(pid_, SIGTERM) == 0;
  if (!wait_for(patience)) return std::nullopt;
  const int status = wait_status_.value_or(0);
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  return is_signalled_ && WTERMSIG(status) == SIGTERM ? 0 : 128 + WTERMSIG(status);
}

}  // namespace corescope
