#pragma once

#include <protozero/varint.hpp>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include "formats/error.h"

namespace corescope {

static_assert(std::endian::native == std::endian::little, "fixed-width fields are read and written natively");

/// A cursor over untrusted bytes. Whatever would leave them throws `MalformedData`.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  size_t remaining() const { return static_cast<size_t>(end_ - next_); }
  bool at_end() const { return next_ == end_; }
  std::string_view rest() const { return {next_, remaining()}; }

  std::string_view bytes(uint64_t count) {
    if (count > remaining()) fail("a field runs past the end");
    next_ += count;
    return {next_ - count, count};
  }

  template <class Value>
  Value fixed() {
    Value value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  uint64_t varint() {
    if (next_ != end_ && static_cast<uint8_t>(*next_) < 0x80) return static_cast<uint8_t>(*next_++);
    const auto [value, next] = long_varint(next_, end_);
    next_ = next;
    return value;
  }

  /// Quicker where lengths of one to three bytes are mixed, since it does not branch on them.
  uint64_t mixed_varint() {
    uint32_t word = 0;
    if (remaining() < sizeof word) return varint();
    std::memcpy(&word, next_, sizeof word);
    const uint32_t ends = ~word & 0x808080;
    if (ends == 0) return varint();
    // Unsigned, since the next number waits for this sum, and a sign would cost it two more steps.
    next_ += size_t{static_cast<unsigned>(std::countr_zero(ends)) / 8} + 1;
    word &= ends ^ (ends - 1);
    return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000);
  }

  int64_t signed_varint() { return protozero::decode_zigzag64(varint()); }

  uint64_t varint_below(uint64_t limit) {
    const uint64_t value = varint();
    if (value >= limit) fail("a number is out of range");
    return value;
  }

  /// The length of a list whose items follow and take at least a byte each, so it is safe to reserve.
  size_t count() { return varint_below(remaining()); }

  /// Bytes that follow their length.
  std::string_view string() { return bytes(varint()); }

  /// Bytes up to a NUL, or to the end if there is none.
  std::string_view c_string() {
    const std::string_view text = bytes(std::min(rest().find('\0'), remaining()));
    if (!at_end()) ++next_;
    return text;
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void fail(const char* cause) {
    throw MalformedData("{}", cause);
  }

 private:
  /// It takes copies, so that a reader can stay in registers.
  [[gnu::noinline]] static std::pair<uint64_t, const char*> long_varint(const char* next, const char* end) {
    try {
      const uint64_t value = protozero::decode_varint(&next, end);
      return {value, next};
    } catch (const protozero::exception&) {
      fail("a number is cut or too long");
    }
  }

  const char* next_;
  const char* end_;
};

}  // namespace corescope
