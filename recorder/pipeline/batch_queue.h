#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "recorder/pipeline/batch.h"

namespace corescope {

/// Hands batches from one thread to another and counts their bytes. Pushing never waits: the draining
/// thread looks at `bytes` and sheds.
class BatchQueue {
 public:
  void push(std::shared_ptr<Batch> batch);

  /// Counts bytes that the newest batch has gained, if it is still here.
  void charge_newest(size_t bytes);

  struct Next {
    std::shared_ptr<Batch> batch;  ///< The oldest, which counts until `pop`; null if there is none.
    bool is_closed = false;
  };
  /// Waits for a batch, `wake`, `close` or the end of `patience`.
  Next next(std::optional<Nanos> patience = {});
  void pop();
  void wake();

  /// Counts what the taker keeps of batches that are gone.
  void set_kept(size_t bytes);

  void close();
  size_t bytes() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<std::shared_ptr<Batch>, size_t>> batches_;
  size_t bytes_ = 0;
  size_t kept_ = 0;
  bool woken_ = false;
  bool closed_ = false;
};

}  // namespace corescope
