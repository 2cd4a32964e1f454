#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct perf_event_mmap_page;

namespace corescope {

/// The reading side of one perf ring buffer. Reading and releasing are separate, so that the bytes of
/// records that have been read can stay in use for a while.
class Ring {
 public:
  /// `memory` is a control page and then `capacity` bytes, a power of two.
  Ring(std::shared_ptr<char> memory, size_t page_size, size_t capacity);

  /// Maps the ring of a perf event. Null, with errno set, if the kernel refuses.
  static std::shared_ptr<Ring> map(int descriptor, size_t capacity);

  struct Record {
    std::string_view bytes;  ///< Empty if there is no record.
    bool in_ring = true;     ///< False if it wrapped around: the bytes then last only until the next `peek`.
  };

  /// The next record. Throws `MalformedData`, having skipped all that is unread, if its size is impossible.
  Record peek();
  void skip(const Record& record) { position_ += record.bytes.size(); }

  /// Lets the kernel overwrite all that has been skipped.
  void release();

  size_t capacity() const { return capacity_; }
  size_t unread() const { return head() - position_; }
  size_t unreleased() const { return position_ - released_; }

 private:
  uint64_t head() const;

  std::shared_ptr<char> memory_;
  perf_event_mmap_page* control_;
  const char* data_;
  size_t capacity_;
  uint64_t known_head_ = 0;
  uint64_t position_ = 0;
  uint64_t released_ = 0;
  std::string joined_;
};

}  // namespace corescope
