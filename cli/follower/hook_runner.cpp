#include "cli/follower/hook_runner.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// A process that lives for less than this makes no spike by itself.
constexpr Nanos kHookPollInterval = 40ms;
constexpr size_t kMostHookProcesses = 4096;
/// No live search reaches further back.
constexpr Nanos kHookMemory = 6min;

bool is_runnable(const std::string& path) {
  std::error_code ignored;
  return ::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

/// In a process group of its own. Its input is a file and no pipe, so that it need not read it.
Pid spawn_hook(std::string program, std::string_view input) {
  const File file(::memfd_create("spike.json", MFD_CLOEXEC));
  if (!file || !file.write_all(input)) throw Error("{}", errno_text(errno));
  ::lseek(file.descriptor(), 0, SEEK_SET);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, file.descriptor(), STDIN_FILENO);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  sigset_t signals;
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  // Its group is in the terminal's background, and must not stop when it prints.
  ::sigdelset(&signals, SIGTTOU);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  const std::array<char*, 2> arguments{program.data(), nullptr};
  Pid pid = 0;
  const int failure = ::posix_spawn(&pid, program.c_str(), &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error("{}", errno_text(failure));
  return pid;
}

/// Itself too. This reads only their own part of /proc, however many processes the host has.
std::vector<Pid> descendants_of(Pid root) {
  std::vector<Pid> found{root};
  for (size_t next = 0; next < found.size() && found.size() < kMostHookProcesses; ++next) {
    const std::string threads = fmt::format("/proc/{}/task", found[next]);
    for (const std::string& thread : list_folder(threads)) {
      const std::string children = read_value(fmt::format("{}/{}/children", threads, thread));
      for (std::string_view rest = children; const auto child = parse_number<Pid>(take_word(rest));)
        found.push_back(*child);
    }
  }
  return found;
}

/// With cgroup v1, a recording's paths are of another hierarchy, and so this is empty.
std::string own_cgroup_end() {
  const std::string line = read_value("/proc/self/cgroup");
  return line.starts_with("0::") && line != "0::/" ? line.substr(3) : "";
}

/// It is left a zombie, so that no other process can take its group's number.
bool has_hook_exited(Pid pid) {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

std::string find_hook_program(const std::string& program) {
  std::vector<std::string> paths;
  const char* const folders = std::getenv("PATH");
  if (program.find('/') != std::string::npos) {
    paths.push_back(program);
  } else {
    for (std::string_view rest = folders != nullptr ? folders : "/usr/bin:/bin"; !rest.empty();)
      paths.push_back(std::filesystem::path(take_until(rest, ':')) / program);
  }
  const auto found = std::ranges::find_if(paths, is_runnable);
  if (found == paths.end()) {
    throw Error(
        "'{}' is no program that can be run; give --on-spike the path of an executable file, with no "
        "arguments",
        program);
  }
  return std::filesystem::absolute(*found);
}

std::optional<size_t> HookRunner::admit(MonoTime now, bool is_brief) {
  const auto* const slot =
      std::ranges::find_if(state_.hooks, [](const std::atomic<Pid>& group) { return group == 0; });
  recovered_at_ = std::max(recovered_at_, now);
  const auto allowed = options_.burst - (is_brief && options_.burst > 1 ? 1 : 0);
  if (slot == state_.hooks.end() ||
      recovered_at_ - now > scaled(options_.interval, static_cast<double>(allowed - 1)))
    return std::nullopt;
  recovered_at_ += options_.interval;
  return slot - state_.hooks.begin();
}

void HookRunner::call(MonoTime now, const std::string& subject, bool is_brief,
                      const std::function<std::string(uint64_t)>& input) {
  const std::optional<size_t> slot = admit(now, is_brief);
  if (!slot) {
    ++untold_;
    count(HookResult::suppressed,
          fmt::format("the hook is not called for {}: it has had too many calls; see --on-spike-burst and "
                      "--on-spike-every",
                      subject));
    return;
  }
  Pid pid = 0;
  try {
    pid = spawn_hook(options_.program, input(untold_));
  } catch (const Error& error) {
    count(HookResult::failed,
          fmt::format("cannot run the hook {} for {}: {}", options_.program, subject, error.what()));
    return;
  }
  state_.hooks[*slot] = pid;
  untold_ = 0;
  const WallTime start = std::chrono::system_clock::now();
  const auto call = std::make_shared<Call>(Call{{{start, start}, {pid}, own_cgroup_end()}});
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(
        calls_, [start](const auto& old) { return old->is_over && old->run.span.end < start - kHookMemory; });
    calls_.push_back(call);
  }
  waiters_[*slot] = std::jthread(
      [this, slot = *slot, pid, call](const std::stop_token& stop) { await(slot, pid, *call, stop); });
}

void HookRunner::await(size_t slot, Pid pid, Call& call, const std::stop_token& stop) {
  const MonoTime deadline = std::chrono::steady_clock::now() + options_.timeout;
  bool has_exited = false;
  while (!has_exited && !stop.stop_requested() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kHookPollInterval);
    const std::vector<Pid> family = descendants_of(pid);
    has_exited = has_hook_exited(pid);
    const std::scoped_lock lock(mutex_);
    for (const Pid member : family) {
      if (call.run.pids.size() < kMostHookProcesses && std::ranges::count(call.run.pids, member) == 0)
        call.run.pids.push_back(member);
    }
    call.run.span.end = std::chrono::system_clock::now();
  }
  // Also what it has left in the background, and itself if it has left its group.
  ::kill(-pid, SIGKILL);
  ::kill(pid, SIGKILL);
  // Before the wait: one that is stuck in the kernel may never end, and keeps its slot meanwhile.
  if (!has_exited && !stop.stop_requested()) {
    count(HookResult::timed_out, fmt::format("the hook {} was killed after {}; see --on-spike-timeout",
                                             options_.program, format_duration(options_.timeout)));
  }
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  state_.hooks[slot] = 0;
  {
    const std::scoped_lock lock(mutex_);
    call.is_over = true;
  }
  if (!has_exited) return;
  if (status == 0) {
    count(HookResult::ok, {});
  } else {
    count(HookResult::failed,
          fmt::format("the hook {} has failed: {}", options_.program,
                      WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status))
                                          : fmt::format("status {}", WEXITSTATUS(status))));
  }
}

void HookRunner::count(HookResult result, const std::string& warning) {
  if (!warning.empty()) warn_(warning);
  const std::scoped_lock lock(mutex_);
  ++counts_[index_of(result)];
}

HookCounts HookRunner::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

std::vector<HookRun> HookRunner::runs() const {
  const std::scoped_lock lock(mutex_);
  std::vector<HookRun> runs;
  runs.reserve(calls_.size());
  for (const auto& call : calls_) runs.push_back(call->run);
  return runs;
}

}  // namespace corescope
