#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/bytes/file.h"
#include "symbolizer/names/symbol_table.h"
#include "symbolizer/process/range_map.h"

namespace corescope {

/// The names that a runtime writes to /tmp/perf-PID.map, as lines of "START SIZE name" in hexadecimal.
class JitMap {
 public:
  /// It takes at most two thirds of the claim's share.
  explicit JitMap(MemoryClaim claim = MemoryClaim()) : claim_(std::move(claim)) {}

  /// Later lines override earlier ones. Returns the bytes used: a last line with no newline is left.
  size_t add_lines(std::string_view text);

  /// Reads what has been appended since the last call, or starts over if the file was rewritten.
  void follow(const File& file);

  std::optional<Symbol> find(uint64_t address) const;

  bool empty() const { return entries_.size() == 0; }
  /// True if the file has names that are not held: the oldest ones.
  bool has_left_out() const { return has_left_out_; }

 private:
  struct Entry {
    uint64_t start = 0;
    std::string name;
  };

  void forget_names();

  MemoryClaim claim_;
  RangeMap<std::shared_ptr<const Entry>> entries_;
  bool has_left_out_ = false;
  uint64_t offset_ = 0;
  std::string tail_;  ///< The last bytes that were used, to tell an append from a rewrite.
  timespec modified_{};
};

}  // namespace corescope
