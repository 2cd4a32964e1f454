#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "formats/model/time.h"

namespace corescope {

struct RetentionPolicy {
  uint64_t max_size = uint64_t{10} << 30;
  /// Without it, this run's segments are kept for `kDefaultMaxAge`, and earlier runs' for any time: adding
  /// to last month's incident must not delete it.
  std::optional<Nanos> max_age;
  /// Without it, 5% of the file system, but at most 256 MiB.
  std::optional<uint64_t> min_free;
};

inline constexpr Nanos kDefaultMaxAge = 7 * 24h;

/// The finished segments that a recorder wrote into one folder, oldest first, and the deleting of them.
/// Nothing else in the folder is counted or touched.
class Retention {
 public:
  Retention(std::string folder, RetentionPolicy policy);

  /// Higher than that of any segment that is there.
  uint64_t next_sequence() const { return next_sequence_; }

  void add_finished(const std::string& name, uint64_t size, WallTime ended);

  /// Deletes what the policy asks, for a live segment about to grow by `growth` to `live_size` bytes.
  /// False if that would take the free space below its floor even so.
  bool make_room(uint64_t live_size, uint64_t growth, WallTime now);

 private:
  struct Segment {
    std::string name;
    uint64_t size = 0;
    WallTime ended;
    bool of_this_run = false;
  };

  bool delete_oldest();
  bool has_free(uint64_t growth) const;
  void erase(const std::deque<Segment>::iterator& segment);

  std::string folder_;
  RetentionPolicy policy_;
  std::deque<Segment> segments_;
  uint64_t size_ = 0;
  uint64_t next_sequence_ = 1;
};

}  // namespace corescope
