#include "cli/follower/follower_process.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/follower/supervisor.h"
#include "formats/error.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

/// The follower's exit frees its port for the next recorder. It takes a millisecond, unless it is starved.
constexpr Nanos kFollowerExitPatience = 250ms;

[[noreturn]] void refuse_follower() {
  throw Error("cannot start a process: {}; check `ulimit -u` and free memory", errno_text(errno));
}

std::shared_ptr<FollowerState> new_shared_state() {
  void* const memory =
      ::mmap(nullptr, sizeof(FollowerState), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) refuse_follower();
  return {new (memory) FollowerState{::getpid()},
          [](FollowerState* state) { ::munmap(state, sizeof *state); }};
}

}  // namespace

FollowerProcess::FollowerProcess(const FollowerOptions& options) : state_(new_shared_state()) {
  HttpPort port = options.metrics ? listen_on("--metrics", *options.metrics) : HttpPort();
  if (port.socket) metrics_url_ = port.url + "/metrics";
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0) pid_ = ::fork();
  if (pid_ < 0) refuse_follower();
  channel_ = File(ends[pid_ == 0 ? 1 : 0]);
  ::close(ends[pid_ == 0 ? 0 : 1]);
  if (pid_ != 0) return;
  ::_exit(run_reporting_errors([&] {
    supervise_workers(options, std::move(channel_), std::move(port), *state_);
    return 0;
  }));
}

FollowerProcess::~FollowerProcess() {
  watcher_.request_stop();
  ::shutdown(channel_.descriptor(), SHUT_RDWR);
  const MonoTime deadline = std::chrono::steady_clock::now() + kFollowerExitPatience;
  while (::waitpid(pid_, nullptr, WNOHANG) == 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

void FollowerProcess::tell_finished(uint64_t sequence) const {
  // If it is dropped, the next one stands for it too.
  ::send(channel_.descriptor(), &sequence, sizeof sequence, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void FollowerProcess::watch() {
  watcher_ = std::jthread([this](const std::stop_token& stop) {
    pollfd end{channel_.descriptor(), POLLRDHUP, 0};
    if (TEMP_FAILURE_RETRY(::poll(&end, 1, -1)) <= 0 || stop.stop_requested()) return;
    state_->kill_hooks();
    print_warning(
        "the follower, corescope-watch, has died; recording goes on, but spikes are neither told nor kept "
        "until "
        "the recorder is restarted");
  });
}

}  // namespace corescope
