#pragma once

#include <optional>
#include <string>

#include "formats/bytes/file.h"
#include "formats/model/ids.h"
#include "recorder/counters/counter_source.h"

namespace corescope {

/// A file of /proc or /sys that is read again and again. Finding it costs more than reading it, so it stays
/// open. Both throw an `Error` that names it.
class KernelFile {
 public:
  explicit KernelFile(std::string path);

  /// Valid until the next call.
  std::string_view read();
  uint64_t read_number();

  [[noreturn]] void malformed() const;
  /// Takes the next word of `rest`, which must be a number.
  uint64_t take_number(std::string_view& rest) const;

 private:
  std::string path_;
  File file_;
  std::string buffer_;
};

/// The number after `key` and a space or colon, at the start of a line.
std::optional<uint64_t> number_after(std::string_view text, std::string_view key);

/// The numbers of the entries named `prefix` and a number, ascending.
std::vector<uint32_t> numbered_entries(const std::string& folder, std::string_view prefix);

/// Follows one counter that should only grow.
class Growth {
 public:
  enum class Width : uint8_t { bits32, bits64 };

  /// Empty the first time, and if it ran backwards, unless a counter of that width has plainly wrapped.
  std::optional<uint64_t> to(uint64_t value, Width width = Width::bits64);

 private:
  std::optional<uint64_t> last_;
};

}  // namespace corescope
