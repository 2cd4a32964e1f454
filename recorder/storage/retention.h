#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "formats/error.h"
#include "formats/model/time.h"

namespace corescope {

struct RetentionPolicy {
  uint64_t max_size = uint64_t{10} << 30;
  /// Without it, this run's segments are kept for `kDefaultMaxAge`, and earlier runs' for any time: adding
  /// to last month's incident must not delete it.
  std::optional<Nanos> max_age;
  /// Without it, 5% of the file system, but at most 256 MiB.
  std::optional<uint64_t> min_free;
  /// The part of `max_size` for segments that are marked to be kept, and that would be gone otherwise.
  double kept_share = 0.25;
};

inline constexpr Nanos kDefaultMaxAge = 7 * 24h;
/// How long a file system may take to show the space of a deleted file as free.
inline constexpr Nanos kFreeingTime = 2min;

struct DiskSpace {
  uint64_t size = 0;  ///< 0 if the file system does not say.
  uint64_t available = 0;
};

DiskSpace disk_space_at(const std::string& folder);

/// The finished segments that a recorder wrote into one folder, oldest first, and the deleting of them.
/// Nothing else in the folder is counted but their digests, and only the files beside a segment go with it.
class Retention {
 public:
  Retention(std::string folder, RetentionPolicy policy,
            std::function<DiskSpace(const std::string&)> measure = disk_space_at, WarningSink warn = {});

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
    // As `read_marks` last found them.
    bool is_kept = false;
    bool is_unsent = false;
    bool has_digest = false;  ///< `size` includes it.
  };

  /// The follower and a shipper leave them as files, at any time.
  void read_marks();
  /// Looks for those of the `newest` segments. They come some minutes after their segments.
  void count_digests(size_t newest);
  uint64_t kept_size() const;
  /// Deletes the one that is missed least, but none of the `spared` newest. There must be another.
  void delete_one(size_t spared);
  void expire(WallTime now);
  /// How far below the floor the disk would be. It also takes note of space that has come back.
  uint64_t shortfall(uint64_t growth);
  bool keep_floor(uint64_t growth, WallTime now);
  void erase(const std::deque<Segment>::iterator& segment);

  std::string folder_;
  RetentionPolicy policy_;
  std::function<DiskSpace(const std::string&)> measure_;
  WarningSink warn_;
  std::deque<Segment> segments_;
  uint64_t size_ = 0;
  uint64_t next_sequence_ = 1;
  /// How many segments `expire` has left though they are too old, and when it did.
  size_t overdue_ = 0;
  WallTime expired_at_;

  /// Bytes that were deleted and that the disk does not show as free yet: btrfs and ZFS take up to a minute,
  /// and what a snapshot holds never comes back.
  uint64_t owed_ = 0;
  std::optional<WallTime> owed_since_;
  /// After this long they are written off, and as much may be deleted again. It doubles each time.
  Nanos patience_ = kFreeingTime;
  uint64_t highest_available_ = 0;  ///< Since bytes have been owed.
};

}  // namespace corescope
