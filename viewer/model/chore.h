#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <string>
#include <thread>

#include "formats/model/time.h"

namespace corescope {

/// Takes how much is done, and of how much or 0. It throws once the chore has been given up.
using ChoreReport = std::function<void(uint64_t, uint64_t)>;

/// One piece of long work, such as opening or saving a file, on a thread of its own. Its end gives it up.
template <class Result>
class Chore {
 public:
  /// `wake` is called on that thread as it goes on, and when it is done.
  Chore(std::string subject, std::function<Result(const ChoreReport&)> work, std::function<void()> wake)
      : subject_(std::move(subject)),
        work_(std::move(work)),
        wake_(std::move(wake)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  const std::string& subject() const { return subject_; }
  std::pair<uint64_t, uint64_t> progress() const { return {done_, total_}; }
  bool is_done(Nanos patience = 0ns) const { return result_.wait_for(patience) == std::future_status::ready; }
  /// Waits, and throws what the work threw.
  Result take() { return result_.get(); }

 private:
  struct GivenUp : std::exception {};

  void run(const std::stop_token& stop) {
    auto woken_at = std::chrono::steady_clock::now();
    try {
      promise_.set_value(work_([&](uint64_t done, uint64_t total) {
        if (stop.stop_requested()) throw GivenUp();
        done_ = done;
        total_ = total;
        if (const auto now = std::chrono::steady_clock::now(); now > woken_at + 100ms) {
          woken_at = now;
          wake_();
        }
      }));
    } catch (const std::exception&) {
      promise_.set_exception(std::current_exception());
    }
    wake_();
  }

  std::string subject_;
  std::function<Result(const ChoreReport&)> work_;
  std::function<void()> wake_;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<uint64_t> total_ = 0;
  std::promise<Result> promise_;
  std::future<Result> result_ = promise_.get_future();
  std::jthread thread_;
};

}  // namespace corescope
