#include "recorder/errands/errand_threads.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <list>
#include <map>
#include <mutex>

#include "recorder/control/own_process.h"
#include "recorder/errands/expendable_process.h"

namespace corescope {
namespace {

/// An errand that has run this long may hang, and no longer keeps the next one waiting.
constexpr Nanos kSlow = 60ms;
/// One errand's result often leads to the next, which the same process can then take.
constexpr Nanos kProcessLingers = 2ms;
/// A JVM or Node has its memory read after every batch of samples.
constexpr Nanos kProcessLingersForMemory = 500ms;
/// What errands may use at once, as when all of a host's programs are met at the start.
constexpr Nanos kSavedTime = 3s;
constexpr size_t kMostErrandThreads = 160;
constexpr size_t kMostQueued = 1024;  ///< For each place.

/// What hangs in /proc is one process, and elsewhere a whole file system.
size_t most_running_in(uint64_t place) {
  if (place == Errand::kProc) return 64;
  return place >= Errand::kDebugFiles ? 16 : 8;
}

MonoTime clock_now() { return std::chrono::steady_clock::now(); }

}  // namespace

/// Outlives the owner if a thread hangs.
class ErrandThreads::Shared : public std::enable_shared_from_this<Shared> {
 public:
  struct Job {
    uint64_t number = 0;
    uint64_t place = 0;
    std::function<void(Machine&)> work;
  };

  Shared(std::shared_ptr<Machine> machine, double cores, std::function<void()> on_news)
      : machine_(std::move(machine)), on_news_(std::move(on_news)) {
    if (cores != 0) allowance_.emplace(cores, kSavedTime);
  }

  bool add(Job job) {
    {
      const std::scoped_lock lock(mutex_);
      Place& place = places_[job.place];
      const bool hangs = place.running.size() >= most_running_in(job.place) &&
                         clock_now() - place.running.back() >= kErrandDeadline;
      if (hangs || place.queued.size() >= kMostQueued) return false;
      place.queued.push_back(std::move(job));
      if (threads_ == 0) add_thread();
    }
    has_work_.notify_one();
    return true;
  }

  std::vector<std::pair<uint64_t, Nanos>> take_ended() {
    if (!has_news_.load(std::memory_order_relaxed)) return {};
    const std::scoped_lock lock(mutex_);
    has_news_ = false;
    return std::exchange(ended_, {});
  }

  bool has_time() {
    const std::scoped_lock lock(mutex_);
    return !allowance_ || allowance_->has_time(clock_now());
  }

  std::optional<Nanos> look_after() {
    const std::scoped_lock lock(mutex_);
    size_t ready = 0;
    size_t running = 0;
    MonoTime latest_start;
    for (const auto& [key, place] : places_) {
      ready += std::min(place.queued.size(), most_running_in(key) - place.running.size());
      running += place.running.size();
      if (!place.running.empty()) latest_start = std::max(latest_start, place.running.back());
    }
    if (ready == 0) return std::nullopt;
    // Their number doubles each time, so that a row of errands that hang is soon passed.
    if (running == threads_ && clock_now() - latest_start >= kSlow) {
      for (size_t more = std::min(ready, std::max<size_t>(running, 1)); more > 0; --more) add_thread();
    }
    return kSlow;
  }

  bool await_news(Nanos patience) {
    std::unique_lock lock(mutex_);
    return has_ended_.wait_for(lock, patience, [this] { return !ended_.empty(); });
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    on_news_ = {};
    has_work_.notify_all();
  }

 private:
  struct Place {
    std::deque<Job> queued;
    std::list<MonoTime> running;  ///< When each began, in order.
  };

  /// An errand that a thread is in.
  struct Running {
    uint64_t number = 0;
    uint64_t place = 0;
    std::list<MonoTime>::iterator entry;
  };

  void add_thread() {
    // If there is none to be had, the errands stay queued, and `look_after` tries again.
    if (threads_ < kMostErrandThreads &&
        start_detached_thread([shared = shared_from_this()] { shared->serve(); }))
      ++threads_;
  }

  /// That with the fewest running errands, and of those the one whose errand is oldest. Null if none is
  /// ready.
  Place* next_place() {
    const auto rank = [](const Place& place) {
      return std::pair(place.running.size(), place.queued.front().number);
    };
    Place* best = nullptr;
    for (auto& [key, place] : places_) {
      if (place.queued.empty() || place.running.size() >= most_running_in(key)) continue;
      if (best == nullptr || rank(place) < rank(*best)) best = &place;
    }
    return best;
  }

  void end(std::optional<Running>& running, Nanos cost) {
    const auto [number, key, entry] = std::exchange(running, std::nullopt).value();
    Place& place = places_[key];
    place.running.erase(entry);
    if (place.running.empty() && place.queued.empty()) places_.erase(key);
    // What one process makes us read again and again has an allowance of its own, and must not use up this
    // one.
    if (allowance_ && key < Errand::kMemory) allowance_->charge(cost, clock_now());
    ended_.emplace_back(number, cost);
    has_news_ = true;
    has_ended_.notify_one();
    if (on_news_) on_news_();
  }

  void run_next_of(Place& place, std::optional<Running>& running, std::unique_lock<std::mutex>& lock) {
    Job job = std::move(place.queued.front());
    place.queued.pop_front();
    running = {job.number, job.place, place.running.insert(place.running.end(), clock_now())};
    lock.unlock();
    const Nanos before = thread_cpu_time();
    try {
      std::exchange(job.work, {})(*machine_);
    } catch (const std::exception&) {
      // Its sender gets an empty answer, as from a file that cannot be read.
      job.work = {};
    }
    const Nanos cost = thread_cpu_time() - before;
    lock.lock();
    end(running, cost);
  }

  void serve() {
    ::pthread_setname_np(::pthread_self(), "corescope-load");
    // The processes that it starts must not run the recorder's handlers.
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::unique_lock lock(mutex_);
    for (std::optional<Running> running; !is_closed_;) {
      Place* const place = next_place();
      if (place == nullptr) {
        if (is_one_waiting_) break;
        is_one_waiting_ = true;
        has_work_.wait(lock);
        is_one_waiting_ = false;
      } else if (place->queued.front().place == Errand::kProc) {
        // A signal ends any wait in there.
        run_next_of(*place, running, lock);
      } else {
        lock.unlock();
        const bool has_ended = run_in_expendable_process([&] { serve_while_busy(running); });
        // One that is killed was hanging in an errand. Anywhere else it may have had our lock.
        if (!has_ended && !running) std::abort();
        lock.lock();
        if (running) end(running, 0ns);
      }
    }
    --threads_;
  }

  void serve_while_busy(std::optional<Running>& running) {
    std::unique_lock lock(mutex_);
    Place* place = nullptr;
    const auto has_more = [&] { return is_closed_ || (place = next_place()) != nullptr; };
    for (Nanos lingering = kProcessLingers; has_work_.wait_for(lock, lingering, has_more) && !is_closed_;) {
      // One that lingers is enough.
      const bool reads_memory = place->queued.front().place == Errand::kMemory && threads_ == 1;
      lingering = reads_memory ? kProcessLingersForMemory : kProcessLingers;
      run_next_of(*place, running, lock);
    }
  }

  const std::shared_ptr<Machine> machine_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_ended_;
  std::function<void()> on_news_;
  std::map<uint64_t, Place> places_;
  std::vector<std::pair<uint64_t, Nanos>> ended_;  ///< With the cost of each.
  std::atomic<bool> has_news_ = false;
  size_t threads_ = 0;
  bool is_one_waiting_ = false;  ///< One idle thread is enough.
  bool is_closed_ = false;
  std::optional<TimeAllowance> allowance_;
};

ErrandThreads::ErrandThreads(std::shared_ptr<Machine> machine, double cores, std::function<void()> on_news)
    : shared_(std::make_shared<Shared>(std::move(machine), cores, std::move(on_news))) {}

ErrandThreads::~ErrandThreads() { shared_->close(); }

bool ErrandThreads::start(Errand errand) {
  if (!shared_->add({next_number_, errand.place, std::move(errand.work)})) return false;
  endings_[next_number_++] = std::move(errand.done);
  return true;
}

bool ErrandThreads::collect() {
  const auto ended = shared_->take_ended();
  for (const auto& [number, cost] : ended) endings_.extract(number).mapped()(cost);
  return !ended.empty();
}

bool ErrandThreads::has_time() const { return shared_->has_time(); }

std::optional<Nanos> ErrandThreads::look_after() {
  return endings_.empty() ? std::nullopt : shared_->look_after();
}

bool ErrandThreads::await_news(Nanos patience) {
  for (const MonoTime end = clock_now() + patience; clock_now() < end;) {
    look_after();
    if (shared_->await_news(std::min<Nanos>(kSlow, end - clock_now()))) return true;
  }
  return false;
}

}  // namespace corescope
