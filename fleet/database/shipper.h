// Sends what a database lacks of one recording. The database alone knows what it has: the files that this
// leaves in the folder only tell the recorder what it may delete.
#pragma once

#include "fleet/database/upload.h"
#include "fleet/digests/host_folder.h"

namespace corescope {

struct ShipOptions {
  std::string folder;
  std::string host;  ///< If empty, that of the recording.
  std::vector<std::string> labels;
  bool follows = false;
};

struct ShipCounts {
  size_t sent = 0;
  size_t known = 0;  ///< Those that the database had already.
  size_t unreadable = 0;
  size_t failed_hosts = 0;
  uint64_t bytes = 0;
};

class Shipper {
 public:
  Shipper(Database& database, ShipOptions options, NoteSink warn)
      : database_(database), options_(std::move(options)), warn_(std::move(warn)) {}

  /// Adds to `counts`. It costs next to nothing if the folder has not changed. After a failure it may be
  /// called again, once `upload` has forgotten.
  void ship_news(Upload& upload, ShipCounts& counts);

 private:
  struct StoredSegment;

  bool may_have_news(bool is_live);
  void ship_files(Upload& upload, const std::vector<SizedSegment>& files, size_t first, ShipCounts& counts);
  void ship_as(const std::string& host, const HostFolder& folder, std::vector<HostFolder::Entry> wanted,
               Upload& upload, ShipCounts& counts);
  std::map<uint64_t, StoredSegment> stored_segments(Upload& upload, const std::string& host,
                                                    std::span<const HostFolder::Entry> entries);
  /// How far this machine's clock is ahead of the database's, as far as that tells of the segment.
  static Nanos clock_error_of(const Segment& segment, ClockPair here, WallTime there);
  /// If the mark cannot be written, the segment is looked at again with the next one.
  void mark_sent(const std::string& path, uint64_t version);

  Database& database_;
  ShipOptions options_;
  NoteSink warn_;
  /// By path, the version that needs no more sending.
  std::map<std::string, uint64_t> done_;
  std::tuple<int64_t, int64_t, bool> seen_stamp_;
  MonoTime listed_at_;
  std::optional<uint64_t> shipped_state_;
};

}  // namespace corescope
