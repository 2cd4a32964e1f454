#pragma once

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace corescope {

/// Writes what `ByteReader` reads.
class ByteWriter {
 public:
  void bytes(std::string_view raw) { buffer_.append(raw); }

  template <class Value>
  void fixed(const Value& value) {
    buffer_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void varint(uint64_t value) { protozero::add_varint_to_buffer(&buffer_, value); }
  void signed_varint(int64_t value) { varint(protozero::encode_zigzag64(value)); }

  void string(std::string_view text) {
    varint(text.size());
    bytes(text);
  }

  std::string_view view() const { return buffer_; }
  size_t size() const { return buffer_.size(); }
  void clear() { buffer_.clear(); }
  std::string take() { return std::exchange(buffer_, {}); }

 private:
  std::string buffer_;
};

}  // namespace corescope
