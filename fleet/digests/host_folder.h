// One host's recording, and the digests that are kept beside its segments.
#pragma once

#include "fleet/digests/digest_file.h"

namespace corescope {

struct SizedSegment {
  std::string path;
  uint64_t bytes = 0;  ///< With those of its file of lines. A segment that changes always grows.
  WallTime arrived;    ///< When the file last changed, by the clock of this machine.

  /// Of its digest, which is settled once the minutes after the segment are known.
  uint64_t version(bool is_settled) const { return (2 * bytes) + (is_settled ? 1 : 0); }
};

/// In the order of their names, which is that of time.
std::vector<SizedSegment> sized_segments(const std::string& folder);
/// A number that changes when the folder's recording grows.
uint64_t horizon_of(std::span<const SizedSegment> files);
/// Whether a kept digest of that version, made at that horizon, is still that of the file.
inline bool is_current(uint64_t version, uint64_t made_at, const SizedSegment& file, uint64_t horizon) {
  return version == file.version(true) || (version == file.version(false) && made_at == horizon);
}
/// Whether a recorder has the folder now.
bool is_being_recorded(const std::string& folder);
/// The segments that the recorder has deleted before they were sent. Throws if that is unknown.
uint32_t count_never_sent(const std::string& folder);

/// How far a clock that read `shown` was ahead of one that read `true_time`; 0 if it is near enough.
Nanos clock_error(WallTime shown, WallTime true_time);

/// The newest segments of a folder, as they were at one moment.
class HostFolder {
 public:
  enum class Live : uint8_t { left_out, included };

  /// Opens `files` from `first` on, and enough of those before for their history. `live` is about the segment
  /// that a recorder is writing. Throws if none can be read, or they have no wall clock.
  HostFolder(const std::string& folder, std::vector<SizedSegment> files, size_t first, Live live,
             NoteSink warn);

  struct Entry {
    const Segment* segment = nullptr;
    SizedSegment file;
    bool is_settled = false;

    uint64_t version() const { return file.version(is_settled); }
  };
  /// The readable ones from `first` on, in time order.
  const std::vector<Entry>& entries() const { return entries_; }
  /// `warn` has been told of these.
  const std::vector<SizedSegment>& unreadable() const { return unreadable_; }
  const Recording& recording() const { return *recording_; }

  /// `unkept` has the digest's bytes if they could not be written beside the segment.
  using Visitor = std::function<void(const Entry&, Digest, std::string unkept)>;
  /// Gives the digest of each of `wanted`, in no set order. One that is not kept yet is made and kept.
  void visit_digests(std::span<const Entry> wanted, const Visitor& visit,
                     const std::stop_token& stop = {}) const;

 private:
  NoteSink warn_;
  uint64_t horizon_ = 0;
  WallTime known_until_;
  std::unique_ptr<const Recording> recording_;
  std::vector<Entry> entries_;
  std::vector<SizedSegment> unreadable_;
};

/// Gives a digest to each of a recording's last segments that is settled and lacks one.
void keep_settled_digests(const std::string& folder, const std::stop_token& stop = {});

}  // namespace corescope
