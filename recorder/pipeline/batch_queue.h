#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "recorder/pipeline/batch.h"

namespace corescope {

/// Hands batches from one thread to another and counts their bytes. Pushing never waits: the draining
/// thread looks at `bytes` and sheds.
class BatchQueue {
 public:
  void push(std::shared_ptr<Batch> batch);

  /// Counts bytes that the newest batch has gained, if it is still here.
  void charge_newest(size_t bytes);

  /// Waits for the oldest batch, which counts until `pop`. Null once the queue is closed and empty.
  std::shared_ptr<Batch> front();
  void pop();

  void close();
  size_t bytes() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<std::shared_ptr<Batch>, size_t>> batches_;
  size_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace corescope
