#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <functional>
#include <memory_resource>
#include <span>
#include <string>

#include "formats/model/time.h"

namespace corescope {

enum class MemoryAccess : uint8_t { read, unmapped, process_gone, forbidden };

/// One look at another process's memory, which is untrusted and changes meanwhile. What cannot be read is
/// zeros, which pass no check of a type or a pointer. A look has a bounded number of reads, so every walk
/// ends.
class ProcessMemory {
 public:
  /// Fills all of the bytes, or says why not.
  using Source = std::function<MemoryAccess(uint64_t address, std::span<char> bytes)>;

  ProcessMemory(Source source, MonoTime now) : source_(std::move(source)), now_(now) {}

  /// For a walk that goes only by what its walker remembers of the time `now`. Its first read closes it.
  static ProcessMemory recall(MonoTime now) { return {{}, now}; }
  bool is_recall() const { return !source_; }
  /// True if such a walk has needed a read, and so is of no use.
  bool is_missed() const { return is_recall() && is_closed(); }

  /// When the look began.
  MonoTime now() const { return now_; }
  /// True once a read has shown that no more will succeed.
  bool is_closed() const { return closed_by_ != MemoryAccess::read; }
  bool is_forbidden() const { return closed_by_ == MemoryAccess::forbidden; }

  /// No read succeeds after this.
  void close() { closed_by_ = std::max(closed_by_, MemoryAccess::process_gone); }

  bool read(uint64_t address, std::span<char> bytes);

  template <class Value>
  Value get(uint64_t address) {
    Value value{};
    return read(address, {reinterpret_cast<char*>(&value), sizeof value}) ? value : Value{};
  }
  uint64_t word(uint64_t address) { return get<uint64_t>(address); }

  /// Empty unless all can be read, and they are at most `kMostBytes`.
  std::string bytes(uint64_t address, uint64_t count);
  /// The text up to a NUL; empty unless it ends within `longest` bytes.
  std::string text(uint64_t address, size_t longest);

  static constexpr size_t kMostBytes = size_t{2} << 20;

  /// For how long what was read earlier may be taken for unchanged.
  Nanos longest_trust = kMaxTime;
  /// How often this look has found code replaced soon after it was last read.
  size_t surprises = 0;
  /// True if this look has shown a walker something that it did not know.
  bool has_taught = false;

  /// The regions of memory that any look has read, by their numbers. Reads add to it, if it is set.
  absl::flat_hash_set<uint64_t>* familiar = nullptr;
  /// How many reads have failed in one of those. A wild pointer hardly ever leads there.
  size_t vanished = 0;

 private:
  /// A read costs about the same up to this size, and related fields lie close together.
  static constexpr size_t kBlockBytes = 512;
  using Block = std::array<char, kBlockBytes>;

  /// V8 gives its heap back in pages of this size.
  static constexpr uint64_t kRegionBytes = uint64_t{256} << 10;

  bool note_failure(uint64_t address);
  bool fetch(uint64_t address, std::span<char> bytes);
  const Block* block_at(uint64_t start);

  Source source_;
  MonoTime now_;
  MemoryAccess closed_by_ = MemoryAccess::read;
  size_t spent_ = 0;
  absl::flat_hash_map<uint64_t, const Block*> known_;  ///< Null for one that cannot be read.
  std::pmr::monotonic_buffer_resource blocks_;
};

}  // namespace corescope
