//   follow REC HOOK
// Lets a copy of REC grow as under a recorder, and does the work of the follower's workers on it. Prints the
// CPU seconds and the peak bytes of each sealed segment's worker, and then of the live one.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/sources/opening.h"
#include "cli/follower/live_worker.h"
#include "cli/follower/sealed_segments.h"
#include "recorder/control/own_process.h"
#include "tests/support/scratch.h"

namespace corescope {
namespace {

/// In a process of its own, as under the follower.
void print_cost(std::string_view name, const std::function<void()>& work) {
  std::fflush(stdout);
  const Pid pid = ::fork();
  if (pid == 0) {
    work();
    ::_exit(0);
  }
  int status = 0;
  rusage used{};
  if (::wait4(pid, &status, 0, &used) != pid || status != 0) throw Error("the worker has failed");
  const auto seconds = [](timeval time) { return to_seconds(time.tv_sec * 1s + time.tv_usec * 1us); };
  fmt::print("{} {} {}\n", name, seconds(used.ru_utime) + seconds(used.ru_stime), used.ru_maxrss * 1024);
}

void follow_growth(const Recording& source, const FollowerOptions& options) {
  constexpr Nanos kLookInterval = 3s;
  return_freed_memory_promptly();
  FollowerState state;
  LiveWorker worker(options, state, source.span().start);
  for (const Segment& segment : source.segments()) {
    const File from = File::open_regular(segment.reader.path());
    const File to = File::open(options.folder / std::filesystem::path(segment.name).filename(),
                               O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const auto looks = static_cast<uint64_t>(std::max<int64_t>(1, segment.span.length() / kLookInterval));
    for (uint64_t look = 1; look <= looks; ++look) {
      if (!to.write_all(from.read_at(to.size(), (from.size() * look / looks) - to.size())))
        throw Error("cannot copy {}: {}", segment.name, errno_text(errno));
      worker.look();
    }
  }
}

}  // namespace
}  // namespace corescope

int main(int argc, char** argv) try {
  using namespace corescope;
  if (argc != 3) throw Error("usage: follow REC HOOK");
  const Recording source = open_recording({argv[1]});
  const Scratch sealed;
  for (const Segment& segment : source.segments()) {
    std::filesystem::copy(segment.reader.path(), sealed.path());
    const uint64_t sequence = segment.header().sequence;
    print_cost("sealed", [&] { follow_sealed_segments({sealed.path()}, sequence, sequence); });
  }
  const Scratch live;
  const FollowerOptions options{.folder = live.path(),
                                .metrics = ListenAddress(),
                                .hook = HookOptions{.program = find_hook_program(argv[2]), .interval = 0s}};
  print_cost("live", [&] { follow_growth(source, options); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "follow: %s\n", error.what());
  return 1;
}
