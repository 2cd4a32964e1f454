#include "cli/top/feed.h"

#include <sys/eventfd.h>

#include <csignal>

#include "analysis/sources/opening.h"

namespace corescope {
namespace {

constexpr Nanos kOwnSegment = 30s;
constexpr size_t kFollowedSegments = 64;

}  // namespace

TopFeed::TopFeed(const std::string& folder, NoteSink warn)
    : warn_(std::move(warn)),
      latest_(std::make_shared<Recording>(open_newest(folder, kFollowedSegments, warn_))) {}

TopFeed::TopFeed(RecordOptions options, NoteSink warn)
    : warn_(std::move(warn)), news_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  options.rotation.length = kOwnSegment;
  store_.emplace((kTopHistory / kOwnSegment) + 1, [this] { ::eventfd_write(news_.descriptor(), 1); });
  std::promise<void> ended;
  ended_ = ended.get_future();
  recorder_ = std::jthread([this, options, ended = std::move(ended)](const std::stop_token& stop) mutable {
    // These are for the thread that has the terminal.
    sigset_t signals;
    ::sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP, SIGCONT})
      ::sigaddset(&signals, number);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    try {
      record_into(*store_, options, {warn_, [](const std::string&) {}}, stop);
    } catch (const std::exception&) {
      ended.set_exception(std::current_exception());
      ::eventfd_write(news_.descriptor(), 1);
    }
  });
}

std::shared_ptr<const Recording> TopFeed::latest() {
  if (!store_) {
    if (auto later = refreshed(*latest_, Changes::growth, warn_))
      std::tie(latest_, changed_at_) = std::pair(std::move(later), std::chrono::steady_clock::now());
    return latest_;
  }
  eventfd_t count = 0;
  ::eventfd_read(news_.descriptor(), &count);
  if (ended_.wait_for(0s) == std::future_status::ready) ended_.get();
  store_->read_news([this](const MemoryStore::Files& files) {
    latest_ = std::make_shared<Recording>(open_held("REC", files, latest_.get(), warn_));
  });
  return latest_;
}

/// A recorder adds a block a second, so the folder is looked at often only when one is due.
Nanos TopFeed::time_to_news() const {
  const Nanos waited = std::chrono::steady_clock::now() - changed_at_;
  return store_ || has_ended() ? 1s : std::max<Nanos>(150ms, 950ms - waited);
}

bool TopFeed::has_ended() const { return !store_ && std::chrono::steady_clock::now() - changed_at_ > 3s; }

}  // namespace corescope
