#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

#include "recorder/errands/errand_threads.h"
#include "recorder/pipeline/batch_queue.h"
#include "recorder/pipeline/segment_stream.h"

namespace corescope {

/// Runs a `SegmentStream` over a queue. The stream, its symbolizer and their errands belong to this thread
/// until `finish`.
class NamingThread {
 public:
  /// `errands` must wake `queue` when they have news. `on_failure` is called on the new thread if the stream
  /// throws, and `on_hurry` when `patience` has shrunk.
  NamingThread(
      BatchQueue& queue, ErrandThreads& errands, SegmentStream& stream, std::function<void()> on_failure,
      std::function<void(Nanos)> on_hurry = [](Nanos) {});
  ~NamingThread();

  /// Waits until the queue is empty and the last segment sealed. The last samples get `patience` for their
  /// names. Throws what the stream threw.
  void finish(Nanos patience);

  /// As of its latest batch, with what errands have spent on walking samples.
  Nanos cpu_time() const { return cpu_time_; }
  bool sees_languages() const { return sees_languages_; }
  /// How long samples may wait in their rings.
  Nanos patience() const { return ring_patience_; }

 private:
  void run();

  BatchQueue& queue_;
  ErrandThreads& errands_;
  SegmentStream& stream_;
  Nanos patience_{};  ///< Read once the queue is closed.
  std::atomic<Nanos> cpu_time_{};
  std::atomic<Nanos> ring_patience_{kMaxTime};
  std::atomic<bool> sees_languages_ = false;
  std::function<void(Nanos)> on_hurry_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace corescope
