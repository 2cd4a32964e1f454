#include "tests/support/fake_ring.h"

#include <linux/perf_event.h>

#include <atomic>

#include "formats/bytes/byte_writer.h"

namespace corescope {
namespace {

constexpr size_t kControlBytes = 4096;
constexpr uint64_t kStagedEvent = 77;

std::string padded(std::string text) { return text.append(8 - (text.size() % 8), '\0'); }

std::string with_header(uint32_t type, const ByteWriter& body) {
  ByteWriter out;
  out.fixed(perf_event_header{type, PERF_RECORD_MISC_USER,
                              static_cast<uint16_t>(sizeof(perf_event_header) + body.size())});
  out.bytes(body.view());
  return out.take();
}

std::string side_band(uint32_t type, ByteWriter body, MonoTime time) {
  body.fixed(uint64_t{0});
  body.fixed(time);
  body.fixed(kStagedEvent);
  return with_header(type, body);
}

}  // namespace

FakeRing::FakeRing(size_t capacity)
    : memory_(new char[kControlBytes + capacity](), [](const char* bytes) { delete[] bytes; }),
      reader_(std::make_shared<Ring>(memory_, kControlBytes, capacity)) {}

bool FakeRing::write(std::string_view record) {
  auto* control = reinterpret_cast<perf_event_mmap_page*>(memory_.get());
  const size_t capacity = reader_->capacity();
  const uint64_t head = control->data_head;
  if (head + record.size() - std::atomic_ref(control->data_tail).load() > capacity) return false;
  char* data = memory_.get() + kControlBytes;
  const size_t before_end = record.copy(data + (head % capacity), capacity - (head % capacity));
  record.substr(before_end).copy(data, capacity);
  std::atomic_ref(control->data_head).store(head + record.size());
  return true;
}

RecordDecoder staged_decoder() {
  RecordDecoder decoder;
  decoder.add_event(kStagedEvent, {{},
                                   PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                   0x180,
                                   10'000'000});
  return decoder;
}

std::string sample_bytes(MonoTime time, Pid pid, std::string_view stack) {
  ByteWriter out;
  out.fixed(kStagedEvent);
  out.fixed(std::array{pid, pid});
  out.fixed(time);
  // No callchain; then the stack and instruction pointers.
  out.fixed(std::array<uint64_t, 4>{0, PERF_SAMPLE_REGS_ABI_64, 0x7000, 0x1010});
  const std::string reserved = padded(std::string(stack));
  out.fixed(reserved.size());
  out.bytes(reserved);
  out.fixed(stack.size());
  return with_header(PERF_RECORD_SAMPLE, out);
}

std::string mmap_bytes(MonoTime time, Pid pid, uint64_t start, const std::string& path) {
  ByteWriter out;
  out.fixed(std::array{pid, pid});
  out.fixed(std::array<uint64_t, 7>{start, 0x1000, 0, 8 | (uint64_t{1} << 32), 99, 5, 0});
  out.bytes(padded(path));
  return side_band(PERF_RECORD_MMAP2, out, time);
}

std::string comm_bytes(MonoTime time, Pid pid, const std::string& comm) {
  ByteWriter out;
  out.fixed(std::array{pid, pid});
  out.bytes(padded(comm));
  return side_band(PERF_RECORD_COMM, out, time);
}

std::string lost_bytes(MonoTime time, uint64_t count) {
  ByteWriter out;
  out.fixed(std::array{kStagedEvent, count});
  return side_band(PERF_RECORD_LOST, out, time);
}

std::string throttle_bytes(MonoTime time, bool begins) {
  ByteWriter out;
  out.fixed(time);
  out.fixed(std::array{kStagedEvent, kStagedEvent});
  return side_band(begins ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE, out, time);
}

}  // namespace corescope
