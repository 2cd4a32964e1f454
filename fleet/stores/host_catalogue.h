// The segments of one host in a fleet's folder, each with a digest that can be read.
#pragma once

#include "fleet/stores/store.h"

namespace corescope {

class HostCatalogue {
 public:
  struct Entry {
    HeatedSegment row;
    std::string path;
    std::string unkept;  ///< The bytes of its digest, if the folder cannot hold them.
    WallTime arrived;
    bool is_moved = false;  ///< The clock has been stepped since its digest was made, and `row` follows that.

    /// Calls `take` with its digest. One that turns out to be damaged is made again.
    auto read(const auto& take) const {
      try {
        return take(unkept.empty() ? DigestReader::beside(path) : DigestReader::of_bytes(unkept));
      } catch (const MalformedData&) {
        return take(DigestReader::of_bytes(remade()));
      }
    }
    std::vector<SpikeRow> spikes() const;

   private:
    std::string remade() const;
  };

  /// Makes the digests that are missing. What cannot be read becomes the row's problem.
  HostCatalogue(const std::string& host, const std::string& folder, const std::stop_token& stop);

  const HostRow& row() const { return row_; }
  /// In time order.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  void read_entries(const std::string& folder, const std::stop_token& stop);

  HostRow row_;
  std::vector<Entry> entries_;
};

}  // namespace corescope
