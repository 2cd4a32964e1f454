// Writes segments into a database, so that each is there whole or not at all.
#pragma once

#include "fleet/database/schema.h"
#include "fleet/digests/digest_file.h"

namespace corescope {

/// Gathers rows, since the server takes a few large inserts far better than many small ones.
class Upload {
 public:
  explicit Upload(Database& database) : database_(database) {}

  /// Returns its key. If that is `known_key`, the server has the bytes already.
  uint64_t add_file(uint16_t day, std::string_view bytes, uint64_t known_key);
  void add_segment(const SegmentPlace& place, const Digest& digest);
  bool is_full() const;
  /// Returns the bytes that it sent.
  uint64_t flush();
  /// The server may have lost what it had.
  void forget() {
    rows_ = {};
    named_ = {};
  }

 private:
  ByteWriter& rows_of(TableId table) { return rows_[index_of(table)]; }

  Database& database_;
  std::array<ByteWriter, 4> rows_;
  /// The stacks and names that the server has, or is about to get, and for which day.
  absl::flat_hash_set<std::pair<uint16_t, uint64_t>> named_;
};

}  // namespace corescope
