// The three forms are described in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.

#include "symbolizer/runtimes/python/line_tables.h"

#include <utility>

namespace corescope {
namespace {

/// Up to 3.9: pairs of the bytes to the next line's start, and the change of line there.
int64_t line_by_starts(std::string_view table, int64_t line, int64_t byte) {
  for (; table.size() >= 2 && (byte -= static_cast<uint8_t>(table[0])) >= 0; table.remove_prefix(2))
    line += static_cast<int8_t>(table[1]);
  return line;
}

/// In 3.10: pairs of a range's bytes, and its change of line.
int64_t line_by_ranges(std::string_view table, int64_t line, int64_t byte) {
  constexpr int8_t kNoLine = -128;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto change = static_cast<int8_t>(table[1]);
    line += change == kNoLine ? 0 : change;
    byte -= static_cast<uint8_t>(table[0]);
    if (byte < 0) return change == kNoLine ? 0 : line;
  }
  return 0;
}

/// Six bits a byte, lowest first, with the sign in the lowest bit.
int64_t signed_number(std::string_view bytes) {
  constexpr size_t kLongest = 6;
  int64_t value = 0;
  for (size_t place = 0; place < bytes.size() && place < kLongest; ++place) {
    value |= int64_t{bytes[place] & 63} << (6 * place);
    if ((bytes[place] & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// From 3.11: entries that begin with the only byte whose top bit is set.
int64_t line_by_locations(std::string_view table, int64_t line, int64_t byte) {
  constexpr int kFirstOneLine = 10;
  constexpr int kNoColumns = 13;
  constexpr int kNoLocation = 15;
  for (size_t place = 0; place < table.size(); ++place) {
    const auto head = static_cast<uint8_t>(table[place]);
    if (head < 128) continue;
    const int form = head >> 3 & 15;
    if (form >= kFirstOneLine && form < kNoColumns) line += form - kFirstOneLine;
    if (form >= kNoColumns && form < kNoLocation) line += signed_number(table.substr(place + 1));
    byte -= int64_t{2} * ((head & 7) + 1);
    if (byte < 0) return form == kNoLocation ? 0 : line;
  }
  return 0;
}

}  // namespace

uint32_t python_line(unsigned minor, std::string_view table, int32_t first_line, int32_t instruction) {
  // A frame that has yet to run its first instruction points just before that.
  constexpr int32_t kBeforeFirst = -2;
  int64_t line = instruction < kBeforeFirst ? 0 : first_line;
  if (instruction >= 0) {
    if (minor < 10) line = line_by_starts(table, line, instruction);
    if (minor == 10) line = line_by_ranges(table, line, int64_t{2} * instruction);
    if (minor > 10) line = line_by_locations(table, line, instruction);
  }
  return std::in_range<uint32_t>(line) ? static_cast<uint32_t>(line) : 0;
}

}  // namespace corescope
