#include "cli/follower/supervisor.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "answers/words/shell_wording.h"
#include "cli/follower/live_worker.h"
#include "cli/follower/sealed_segments.h"
#include "formats/text/console.h"
#include "formats/text/quantities.h"
#include "recorder/control/own_process.h"

namespace corescope {
namespace {

/// Its allowance bounds the live worker, and not its priority: at 5, a saturated host delayed calls by 20 s.
constexpr int kLiveNice = 0;
constexpr int kSealedNice = 19;
/// The next segment's first block may tell of a gap in a sealed one, which would void its kept search.
constexpr Nanos kSettlingTime = 2s;
/// However short the segments are, sealed ones take about a hundredth of a core.
constexpr int kRestPerWork = 100;
constexpr Nanos kLongestRest = 1min;
constexpr Nanos kFirstRestartDelay = 1s;
constexpr Nanos kLongestRestartDelay = 1min;

void lower_priority_to(int nice) {
  ::setpriority(PRIO_PROCESS, 0, std::max(nice, ::getpriority(PRIO_PROCESS, 0)));
}

/// Neither a port nor a hook should have the rights to sample. Root keeps those that it may need to write to
/// the folder and to end a hook.
void drop_capabilities() {
  constexpr uint32_t kForFiles = CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) |
                                 CAP_TO_MASK(CAP_DAC_READ_SEARCH) | CAP_TO_MASK(CAP_FOWNER) |
                                 CAP_TO_MASK(CAP_KILL);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> kept{};
  if (::geteuid() == 0) ::syscall(SYS_capget, &header, kept.data());
  kept = {{{kept[0].effective & kForFiles, kept[0].permitted & kForFiles, 0}, {}}};
  if (::syscall(SYS_capset, &header, kept.data()) != 0)
    print_warning("the follower cannot give up its capabilities: " + errno_text(errno));
}

void become_follower(const FollowerOptions& options) {
  ::prctl(PR_SET_NAME, "corescope-watch");
  // A terminal and systemd signal every process, and it is for the recorder to say when we end.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ, SIGTTOU}) std::signal(number, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  // A kill of the recorder's whole group must leave someone to end the hooks.
  ::setpgid(0, 0);
  // These are the recorded command's.
  const int nothing = ::open("/dev/null", O_RDWR);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(nothing, descriptor);
  if (nothing > STDERR_FILENO) ::close(nothing);
  // The recorder refuses CPUs that cannot be had.
  if (!options.run_on.empty()) run_only_on(options.run_on);
  lower_priority_to(kLiveNice);
  drop_capabilities();
}

/// If memory runs out, the kernel is to take a worker, and neither the recorder nor the host's services.
void offer_to_oom_killer() {
  const File score = File::open("/proc/self/oom_score_adj", O_WRONLY);
  std::ignore = score && score.write_all("1000");
}

std::string cause_of_end(int status) {
  return WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status)) : fmt::format("status {}", WEXITSTATUS(status));
}

class Supervisor {
 public:
  Supervisor(const FollowerOptions& options, File channel, HttpPort port, FollowerState& state)
      : options_(options), channel_(std::move(channel)), port_(std::move(port)), state_(state) {
    sigset_t children;
    ::sigemptyset(&children);
    ::sigaddset(&children, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &children, nullptr);
    exits_ = File(::signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!exits_) throw Error("the follower cannot watch its workers: {}", errno_text(errno));
  }

  void run() {
    for (;;) {
      std::array<pollfd, 2> waits{{{channel_.descriptor(), POLLIN, 0}, {exits_.descriptor(), POLLIN, 0}}};
      ::poll(waits.data(), waits.size(), milliseconds_to_wait());
      if (!take_news()) break;
      reap();
      const MonoTime now = std::chrono::steady_clock::now();
      if (live_.is_due(now)) start_live(now);
      if (sealed_.is_due(now)) start_sealed(now);
    }
    end_workers();
  }

 private:
  struct Worker {
    Pid pid = 0;                  ///< 0 unless it runs.
    std::optional<MonoTime> due;  ///< When to start the next.
    MonoTime started;

    bool is_awaited() const { return pid == 0 && due; }
    bool is_due(MonoTime now) const { return is_awaited() && *due <= now; }
  };

  int milliseconds_to_wait() const {
    std::optional<MonoTime> first;
    for (const Worker* worker : {&live_, &sealed_}) {
      if (worker->is_awaited() && (!first || worker->due < first)) first = worker->due;
    }
    return first ? static_cast<int>((std::max(0ns, *first - std::chrono::steady_clock::now()) / 1ms) + 1)
                 : -1;
  }

  /// False once the recorder has gone.
  bool take_news() {
    for (uint64_t sequence = 0;;) {
      const ssize_t size = ::recv(channel_.descriptor(), &sequence, sizeof sequence, MSG_DONTWAIT);
      if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
      const MonoTime now = std::chrono::steady_clock::now();
      if (!finished_) {
        followed_ = sequence - std::min(sequence, kSegmentsCaughtUp);
        if (options_.is_live()) live_.due = now;
      }
      finished_ = sequence;
      if (sequence > followed_ && !sealed_.due) sealed_.due = std::max(now + kSettlingTime, rested_);
    }
  }

  /// False if there is no process to be had.
  bool start(Worker& worker, const char* name, MonoTime now, const std::function<void()>& work) {
    const Pid parent = ::getpid();
    const Pid pid = ::fork();
    if (pid < 0) {
      print_warning(fmt::format("cannot start {}: {}; trying again in {}", name, errno_text(errno),
                                format_duration(kLongestRestartDelay)));
      worker.due = now + kLongestRestartDelay;
      return false;
    }
    worker = {pid, std::nullopt, now};
    if (pid != 0) return true;
    ::prctl(PR_SET_NAME, name);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(0);
    channel_ = {};
    exits_ = {};
    offer_to_oom_killer();
    ::_exit(run_in_shell([&work] {
      work();
      return 0;
    }));
  }

  void start_live(MonoTime now) {
    start(live_, "corescope-live", now, [this] { follow_live(options_, std::move(port_), state_); });
  }

  void start_sealed(MonoTime now) {
    const uint64_t last = finished_.value_or(0);
    const bool has_started = start(sealed_, "corescope-seal", now, [&] {
      port_ = {};
      lower_priority_to(kSealedNice);
      follow_sealed_segments(options_, followed_ + 1, last);
    });
    // Whatever becomes of it: a segment that kills its worker would kill the next one too.
    if (has_started) followed_ = last;
  }

  void reap() {
    for (signalfd_siginfo ignored{}; ::read(exits_.descriptor(), &ignored, sizeof ignored) > 0;) {
    }
    for (;;) {
      int status = 0;
      rusage used{};
      const Pid pid = ::wait4(-1, &status, WNOHANG, &used);
      if (pid <= 0) return;
      if (pid == live_.pid) live_has_ended(status);
      if (pid == sealed_.pid) sealed_has_ended(status, used);
    }
  }

  void live_has_ended(int status) {
    const MonoTime now = std::chrono::steady_clock::now();
    ++state_.deaths;
    state_.kill_hooks();
    if (now - live_.started > kLongestRestartDelay) restart_delay_ = kFirstRestartDelay;
    print_warning(fmt::format("corescope-live, which tells of spikes, has died ({}); it starts again in {}",
                              cause_of_end(status), format_duration(restart_delay_)));
    live_ = {0, now + restart_delay_};
    restart_delay_ = std::min(2 * restart_delay_, kLongestRestartDelay);
  }

  void sealed_has_ended(int status, const rusage& used) {
    const Nanos work = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1s +
                       (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1us;
    state_.sealed_cpu_nanos += work.count();
    sealed_.pid = 0;
    rested_ = sealed_.started + std::min(kRestPerWork * work, kLongestRest);
    if (sealed_.due) sealed_.due = std::max(*sealed_.due, rested_);
    if (status == 0) return;
    ++state_.deaths;
    print_warning(fmt::format("corescope-seal has died ({}), so the spikes of a segment may not be kept",
                              cause_of_end(status)));
  }

  void end_workers() {
    for (const Worker* worker : {&live_, &sealed_}) {
      if (worker->pid != 0) ::kill(worker->pid, SIGKILL);
    }
    // Only that one has the port, and may be starting a hook.
    if (live_.pid != 0) ::waitpid(live_.pid, nullptr, 0);
    port_ = {};
    if (state_.kill_hooks() != 0) print_warning("the hook still ran when the recorder ended, and was killed");
  }

  const FollowerOptions& options_;
  File channel_;
  HttpPort port_;
  FollowerState& state_;
  File exits_;
  Worker live_, sealed_;
  Nanos restart_delay_ = kFirstRestartDelay;
  MonoTime rested_;
  /// The newest segment that is finished, and the newest that a worker has been given.
  std::optional<uint64_t> finished_;
  uint64_t followed_ = 0;
};

}  // namespace

void supervise_workers(const FollowerOptions& options, File channel, HttpPort port, FollowerState& state) {
  // If the recorder was started with standard input closed, one of these has its number.
  for (File* socket : {&channel, &port.socket})
    *socket = File(::fcntl(socket->descriptor(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  become_follower(options);
  Supervisor(options, std::move(channel), std::move(port), state).run();
}

}  // namespace corescope
