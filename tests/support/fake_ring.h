#pragma once

#include <memory>
#include <string>

#include "formats/perf/record_decoder.h"
#include "recorder/events/ring.h"

namespace corescope {

/// The kernel's side of a ring.
class FakeRing {
 public:
  explicit FakeRing(size_t capacity);

  /// False if the reader has not released enough.
  bool write(std::string_view record);

  const std::shared_ptr<Ring>& reader() const { return reader_; }

 private:
  std::shared_ptr<char> memory_;
  std::shared_ptr<Ring> reader_;
};

// Records as the kernel writes them, for the event that `staged_decoder` knows.
RecordDecoder staged_decoder();
std::string sample_bytes(MonoTime time, Pid pid, std::string_view stack = {});
std::string mmap_bytes(MonoTime time, Pid pid, uint64_t start, const std::string& path);
std::string comm_bytes(MonoTime time, Pid pid, const std::string& comm);
std::string lost_bytes(MonoTime time, uint64_t count);
std::string throttle_bytes(MonoTime time, bool begins);

}  // namespace corescope
