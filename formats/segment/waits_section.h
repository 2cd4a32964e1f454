#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "formats/model/waits.h"

namespace corescope {

/// Times are stored against `start`, which is that of the block.
std::string encode_waits(const WaitRecords& records, MonoTime start);
WaitRecords decode_waits(std::string_view bytes, MonoTime start);

/// A block that has ended waits or losses.
struct WaitPlace {
  size_t block = 0;    ///< Its place in the segment's index.
  MonoInterval reach;  ///< From the earliest start to the latest end.
  bool operator==(const WaitPlace&) const = default;
};

/// Empty if the records have only open waits. `span` is that of their block.
std::optional<MonoInterval> reach_of(const WaitRecords& records, MonoInterval span);

std::string encode_wait_index(std::span<const WaitPlace> places);
std::vector<WaitPlace> decode_wait_index(std::string_view bytes);

/// Follows the waits of a segment in their stored order, and knows which have not ended.
class OpenWaits {
 public:
  void note(const ThreadWait& wait);
  /// Each is made to last until `end`.
  std::vector<ThreadWait> until(MonoTime end) const;

 private:
  /// The entry that ends an open wait has the same start and thread.
  std::map<std::pair<int64_t, ThreadId>, ThreadWait> open_;
};

}  // namespace corescope
