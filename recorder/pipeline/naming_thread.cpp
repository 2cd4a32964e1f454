#include "recorder/pipeline/naming_thread.h"

#include <pthread.h>

namespace corescope {

NamingThread::NamingThread(BatchQueue& queue, SegmentStream& stream, std::function<void()> on_failure)
    : queue_(queue), thread_([this, &stream, on_failure = std::move(on_failure)] {
        ::pthread_setname_np(::pthread_self(), "corescope-name");
        try {
          while (const auto batch = queue_.front()) {
            stream.process(*batch);
            queue_.pop();
          }
          stream.finish();
        } catch (...) {
          failure_ = std::current_exception();
          on_failure();
        }
      }) {}

NamingThread::~NamingThread() { queue_.close(); }

void NamingThread::finish() {
  queue_.close();
  thread_.join();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace corescope
