#include "recorder/events/ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "formats/bytes/byte_reader.h"

namespace corescope {

Ring::Ring(std::shared_ptr<char> memory, size_t page_size, size_t capacity)
    : memory_(std::move(memory)),
      control_(reinterpret_cast<perf_event_mmap_page*>(memory_.get())),
      data_(memory_.get() + page_size),
      capacity_(capacity) {}

std::shared_ptr<Ring> Ring::map(int descriptor, size_t capacity) {
  const auto page_size = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  const size_t size = page_size + capacity;
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) return nullptr;
  return std::make_shared<Ring>(
      std::shared_ptr<char>(static_cast<char*>(memory), [size](char* start) { ::munmap(start, size); }),
      page_size, capacity);
}

uint64_t Ring::head() const { return std::atomic_ref(control_->data_head).load(std::memory_order_acquire); }

void Ring::release() {
  if (released_ == position_) return;
  released_ = position_;
  std::atomic_ref(control_->data_tail).store(position_, std::memory_order_release);
}

Ring::Record Ring::peek() {
  if (position_ == known_head_) known_head_ = head();
  if (position_ == known_head_) return {};
  // Records are multiples of eight bytes, so a header never wraps.
  const size_t offset = position_ & (capacity_ - 1);
  const std::string_view to_end(data_ + offset, capacity_ - offset);
  const size_t size = ByteReader(to_end).fixed<perf_event_header>().size;
  if (size == 0 || size % sizeof(uint64_t) != 0 || size > known_head_ - position_) {
    position_ = known_head_;
    ByteReader::fail("a record in the ring has an impossible size");
  }
  // Samples with stacks are far apart and of about one size, so those that follow can be fetched meanwhile.
  constexpr size_t kCacheLine = 64;
  constexpr size_t kLinesBeforeStack = 6;
  const size_t ahead = 3 * size;
  for (size_t line = 0;
       size > kLinesBeforeStack * kCacheLine && ahead < known_head_ - position_ && line < kLinesBeforeStack;
       ++line)
    __builtin_prefetch(data_ + ((offset + ahead - kCacheLine + (line * kCacheLine)) & (capacity_ - 1)));
  if (size <= to_end.size()) return {to_end.substr(0, size)};
  joined_.assign(to_end).append(data_, size - to_end.size());
  return {joined_, false};
}

}  // namespace corescope
