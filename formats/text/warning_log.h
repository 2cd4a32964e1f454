#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

namespace corescope {

/// Keeps each warning once, since a recording that is refreshed may repeat one. Any thread may use it.
class WarningLog {
 public:
  /// False if it has been added before.
  bool add(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    const bool is_new = std::ranges::find(messages_, message) == messages_.end();
    if (is_new) messages_.push_back(message);
    return is_new;
  }

  /// In the order in which they came.
  std::vector<std::string> all() const {
    const std::scoped_lock lock(mutex_);
    return messages_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> messages_;
};

}  // namespace corescope
