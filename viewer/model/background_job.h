#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "answers/words/shell_wording.h"

namespace corescope {

/// Computes the answer to the latest request on a thread of its own. A newer request cancels the older.
/// Its members are for the UI thread.
template <class Request, class Result>
class BackgroundJob {
 public:
  struct Answer {
    Request request;
    Result result;
    std::string error;  ///< If not empty, `result` is empty.
    /// Of a first look at a result that is still being computed: how much of the work it covers.
    std::optional<double> part;
  };
  using Compute = std::function<Result(const Request&, const std::stop_token&)>;

  /// `on_answer` is called on the job's thread.
  BackgroundJob(Compute compute, std::function<void()> on_answer)
      : compute_(std::move(compute)),
        on_answer_(std::move(on_answer)),
        thread_([this](const std::stop_token& end) { run(end); }) {}

  ~BackgroundJob() {
    const std::scoped_lock lock(mutex_);
    pending_ = false;
    running_.request_stop();
  }

  void request(const Request& wanted) {
    const std::scoped_lock lock(mutex_);
    if (request_ == wanted) return;
    request_ = wanted;
    pending_ = true;
    running_.request_stop();
    changed_.notify_one();
  }

  /// For `compute`, on any thread.
  void offer(const Request& request, Result sketch, double part) {
    const std::scoped_lock lock(mutex_);
    if (request_ != request || (answer_ && answer_->request == request && !answer_->part)) return;
    answer_ = std::make_shared<Answer>(Answer{request, std::move(sketch), {}, part});
    on_answer_();
  }

  /// Gives up the request, if it has no answer yet.
  void cancel() {
    const std::scoped_lock lock(mutex_);
    if (answer_ && answer_->request == request_ && !answer_->part) return;
    request_.reset();
    pending_ = false;
    running_.request_stop();
  }

  /// The latest answer, which may be to an earlier request. Null before the first.
  std::shared_ptr<const Answer> answer() const {
    const std::scoped_lock lock(mutex_);
    return answer_;
  }

  bool busy() const {
    const std::scoped_lock lock(mutex_);
    return request_ && (!answer_ || answer_->request != *request_ || answer_->part);
  }

 private:
  void run(const std::stop_token& end) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, end, [this] { return pending_; })) {
      pending_ = false;
      running_ = {};
      const std::stop_token stop = running_.get_token();
      auto answer = std::make_shared<Answer>(Answer{request_.value_or(Request{}), {}, {}});
      lock.unlock();
      try {
        answer->result = compute_(answer->request, stop);
      } catch (const std::exception& error) {
        answer->error = shell_wording().of_failure(error);
      }
      lock.lock();
      if (stop.stop_requested()) continue;
      answer_ = std::move(answer);
      on_answer_();
    }
  }

  Compute compute_;
  std::function<void()> on_answer_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Request> request_;
  bool pending_ = false;
  std::stop_source running_;
  std::shared_ptr<const Answer> answer_;
  std::jthread thread_;
};

}  // namespace corescope
