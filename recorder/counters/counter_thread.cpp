#include "recorder/counters/counter_thread.h"

#include <pthread.h>

#include <condition_variable>
#include <thread>

#include "recorder/control/own_process.h"
#include "recorder/host/host_facts.h"

namespace corescope {

/// Outlives the owner if a thread hangs.
struct CounterThread::Shared {
  Shared(CounterOptions options, std::vector<SourceKind> kinds, std::shared_ptr<SideInbox> inbox)
      : sources(std::move(options), std::move(kinds), sample_clock_now), inbox(std::move(inbox)) {}

  void run(unsigned own_generation) {
    ::pthread_setname_np(::pthread_self(), "corescope-count");
    favour_this_thread();
    for (bool is_last = false;;) {
      inbox->add({sources.read(inbox->busy_threads(), is_last), {}, {}});
      std::unique_lock lock(mutex);
      if (own_generation != generation) return;
      if (is_last) {
        finished = true;
        changed.notify_all();
        return;
      }
      // A length and not a time, since the wall clock may be stepped meanwhile.
      const WallTime now = std::chrono::system_clock::now();
      is_last = changed.wait_for(lock, ceil_to(now + 50ms, 1s) - now, [this] { return stopping; });
    }
  }

  SourceSet sources;
  std::shared_ptr<SideInbox> inbox;
  std::mutex mutex;
  std::condition_variable changed;
  unsigned generation = 0;
  bool stopping = false;
  bool finished = false;
  std::thread thread;
};

CounterThread::CounterThread(CounterOptions options, std::vector<SourceKind> kinds,
                             std::shared_ptr<SideInbox> inbox)
    : shared_(std::make_shared<Shared>(std::move(options), std::move(kinds), std::move(inbox))) {
  start();
}

void CounterThread::start() {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->thread.joinable()) shared_->thread.detach();
  shared_->thread =
      std::thread([shared = shared_, generation = ++shared_->generation] { shared->run(generation); });
}

void CounterThread::supervise() {
  if (shared_->sources.take_hang()) start();
}

CounterThread::~CounterThread() {
  std::unique_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_all();
  const bool finished = shared_->changed.wait_for(lock, 500ms, [this] { return shared_->finished; });
  lock.unlock();
  finished ? shared_->thread.join() : shared_->thread.detach();
}

}  // namespace corescope
