#pragma once

#include <exception>
#include <functional>
#include <thread>

#include "recorder/pipeline/batch_queue.h"
#include "recorder/pipeline/segment_stream.h"

namespace corescope {

/// Runs a `SegmentStream` over a queue. The stream and its symbolizer belong to this thread until `finish`.
class NamingThread {
 public:
  /// `on_failure` is called on the new thread if the stream throws.
  NamingThread(BatchQueue& queue, SegmentStream& stream, std::function<void()> on_failure);
  ~NamingThread();

  /// Waits until the queue is empty and the last segment sealed. Throws what the stream threw.
  void finish();

 private:
  BatchQueue& queue_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace corescope
