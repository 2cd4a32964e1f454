#include "recorder/pipeline/naming_thread.h"

#include <pthread.h>

#include "recorder/control/own_process.h"

namespace corescope {

NamingThread::NamingThread(BatchQueue& queue, ErrandThreads& errands, SegmentStream& stream,
                           std::function<void()> on_failure, std::function<void(Nanos)> on_hurry)
    : queue_(queue),
      errands_(errands),
      stream_(stream),
      on_hurry_(std::move(on_hurry)),
      thread_([this, on_failure = std::move(on_failure)] {
        ::pthread_setname_np(::pthread_self(), "corescope-name");
        try {
          run();
        } catch (...) {
          failure_ = std::current_exception();
          on_failure();
        }
      }) {}

void NamingThread::run() {
  for (;;) {
    const auto [batch, is_closed] = queue_.next(errands_.look_after());
    if (batch) {
      stream_.process(*batch);
      queue_.pop();
      cpu_time_ = thread_cpu_time() + stream_.symbolizer().time_in_runtimes() - stream_.survey_time();
      sees_languages_ = stream_.symbolizer().sees_languages();
    } else if (is_closed) {
      break;
    }
    stream_.take_news();
    queue_.set_kept(stream_.waiting_bytes());
    const Nanos patience = stream_.symbolizer().patience();
    if (ring_patience_.exchange(patience) > patience) on_hurry_(patience);
  }
  stream_.note_open_waits();
  const MonoTime end = std::chrono::steady_clock::now() + patience_;
  while ((stream_.awaits_workloads() || stream_.waiting_bytes() != 0) &&
         std::chrono::steady_clock::now() < end) {
    errands_.await_news(50ms);
    stream_.retry_waiting();
  }
  stream_.finish();
}

NamingThread::~NamingThread() { queue_.close(); }

void NamingThread::finish(Nanos patience) {
  patience_ = patience;
  queue_.close();
  thread_.join();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace corescope
