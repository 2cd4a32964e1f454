#include "recorder/pipeline/batch_queue.h"

namespace corescope {

void BatchQueue::push(std::shared_ptr<Batch> batch) {
  {
    const std::scoped_lock lock(mutex_);
    const size_t bytes = sizeof(Batch) + batch->memory();
    bytes_ += bytes;
    batches_.emplace_back(std::move(batch), bytes);
  }
  changed_.notify_one();
}

void BatchQueue::charge_newest(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (batches_.empty()) return;
  batches_.back().second += bytes;
  bytes_ += bytes;
}

std::shared_ptr<Batch> BatchQueue::front() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_ || !batches_.empty(); });
  return batches_.empty() ? nullptr : batches_.front().first;
}

void BatchQueue::pop() {
  const std::scoped_lock lock(mutex_);
  bytes_ -= batches_.front().second;
  batches_.pop_front();
}

void BatchQueue::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  changed_.notify_one();
}

size_t BatchQueue::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace corescope
