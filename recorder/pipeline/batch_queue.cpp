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

BatchQueue::Next BatchQueue::next(std::optional<Nanos> patience) {
  std::unique_lock lock(mutex_);
  const auto is_ready = [this] { return closed_ || woken_ || !batches_.empty(); };
  if (patience) {
    changed_.wait_for(lock, *patience, is_ready);
  } else {
    changed_.wait(lock, is_ready);
  }
  woken_ = false;
  return {batches_.empty() ? nullptr : batches_.front().first, closed_};
}

void BatchQueue::wake() {
  {
    const std::scoped_lock lock(mutex_);
    woken_ = true;
  }
  changed_.notify_one();
}

void BatchQueue::set_kept(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  kept_ = bytes;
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
  return bytes_ + kept_;
}

}  // namespace corescope
