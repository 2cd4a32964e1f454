// The bytes of the file that keeps a digest beside its segment. It is a cache and no format: a file of
// another version is made again. Its parts are read apart, since most questions need one.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "fleet/rows/rows.h"

namespace corescope {

using KeySet = absl::flat_hash_set<uint64_t>;

/// `horizon` stands for the state of the folder that it was made in.
std::string encode_digest(const Digest& digest, uint64_t horizon);

/// Each read throws `MalformedData` if its part is damaged, or the file is of another version or gone.
class DigestReader {
 public:
  /// Gives at most `count` bytes from `offset` on.
  using Source = std::function<std::string(uint64_t offset, size_t count)>;

  static DigestReader beside(const std::string& segment_path);
  /// `bytes` must outlive it.
  static DigestReader of_bytes(std::string_view bytes);

  uint64_t horizon() const { return front_.horizon; }
  HeatedSegment segment() const { return read_whole<HeatedSegment>(part(Part::segment)); }
  std::vector<SpikeRow> spikes() const { return read_whole<std::vector<SpikeRow>>(part(Part::spikes)); }
  std::vector<Actor> actors() const { return read_whole<std::vector<Actor>>(part(Part::actors)); }
  Rollup rollup(ThreadState state) const;
  /// Those of the `wanted` stacks, or of all if that is null.
  StackNames names(const KeySet* wanted) const;
  Digest whole() const;

 private:
  friend std::string encode_digest(const Digest& digest, uint64_t horizon);
  enum class Part : uint8_t { segment, spikes, actors, running, waiting, names };
  static constexpr size_t kParts = 6;
  struct Front {
    uint64_t magic = 0;
    uint64_t horizon = 0;
    std::array<uint64_t, kParts> ends{}, checksums{};
  };

  explicit DigestReader(Source source);
  std::string part(Part which) const;

  Source source_;
  Front front_;
};

}  // namespace corescope
