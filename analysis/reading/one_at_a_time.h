#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace corescope {

/// Passes what several threads make to one function, an item at a time. A thread that finds the function busy
/// leaves its item for the next thread, and goes back to work.
template <class Item>
class OneAtATime {
 public:
  explicit OneAtATime(std::function<void(const Item&)> take) : take_(std::move(take)) {}

  void hand_in(Item item) {
    std::unique_lock listing(list_mutex_);
    waiting_.push_back(std::move(item));
    const bool is_full = waiting_.size() > kMostWaiting;
    listing.unlock();
    const auto taking =
        is_full ? std::unique_lock(take_mutex_) : std::unique_lock(take_mutex_, std::try_to_lock);
    if (taking) take_waiting();
  }

  /// Takes what is left, once all threads have ended.
  void finish() { take_waiting(); }

 private:
  /// It bounds the memory, since an item may be large.
  static constexpr size_t kMostWaiting = 2;

  void take_waiting() {
    std::unique_lock listing(list_mutex_);
    const std::vector<Item> items = std::exchange(waiting_, {});
    listing.unlock();
    for (const Item& item : items) take_(item);
  }

  std::function<void(const Item&)> take_;
  std::mutex take_mutex_;
  std::mutex list_mutex_;
  std::vector<Item> waiting_;
};

}  // namespace corescope
