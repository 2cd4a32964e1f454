#pragma once

#include <cstdint>
#include <string>

namespace corescope {

/// Where the recorder's segments go.
class SegmentStore {
 public:
  virtual ~SegmentStore() = default;

  virtual uint64_t take_sequence() = 0;
  /// Never waits for a disk. A new name starts a new segment.
  virtual void append(std::string name, std::string bytes, bool is_last) = 0;
  /// False while its buffer is full. The caller should then seal its segment, and start none.
  virtual bool has_room() const = 0;
  /// True, once, after the live segment was found deleted.
  virtual bool take_segment_lost() = 0;
};

}  // namespace corescope
