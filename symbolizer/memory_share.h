#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace corescope {

/// A number of bytes that many holders divide among themselves. Any thread may use it.
class MemoryShare {
 public:
  static constexpr size_t kUnlimited = SIZE_MAX / 16;

  explicit MemoryShare(size_t limit = kUnlimited) : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t used() const { return used_; }
  size_t room() const { return limit_ - std::min(limit_, used()); }

 private:
  friend class MemoryClaim;

  size_t limit_;
  std::atomic<size_t> used_ = 0;
};

/// The bytes that one holder has of a share. They go back when it ends.
class MemoryClaim {
 public:
  explicit MemoryClaim(std::shared_ptr<MemoryShare> share = std::make_shared<MemoryShare>())
      : share_(std::move(share)) {}
  MemoryClaim(MemoryClaim&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {
    share_ = other.share_;
  }
  MemoryClaim& operator=(MemoryClaim other) noexcept {
    std::swap(share_, other.share_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryClaim() { resize(0); }

  /// Call before allocating. False, and no change, if the share has no room.
  [[nodiscard]] bool grow(size_t bytes) {
    if (bytes > share_->room()) return false;
    resize(bytes_ + bytes);
    return true;
  }

  /// For what is held already, or is too small to refuse.
  void resize(size_t bytes) { share_->used_ += bytes - std::exchange(bytes_, bytes); }

  size_t bytes() const { return bytes_; }
  const std::shared_ptr<MemoryShare>& share() const { return share_; }

 private:
  std::shared_ptr<MemoryShare> share_;
  size_t bytes_ = 0;
};

}  // namespace corescope
