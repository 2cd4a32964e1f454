#include "formats/model/stack_key.h"

#include <fmt/format.h>

#include "formats/bytes/hashing.h"
#include "formats/model/ids.h"
#include "formats/text/scanning.h"

namespace corescope {

uint64_t name_key(std::string_view text, FrameRole role) { return stable_hash(text, index_of(role)); }

uint64_t stack_key(std::span<const uint64_t> names) {
  return stable_hash({reinterpret_cast<const char*>(names.data()), names.size_bytes()});
}

std::string key_text(uint64_t key) { return fmt::format("{:016x}", key); }

std::optional<uint64_t> parse_key(std::string_view text) {
  return text.size() == 16 ? parse_number<uint64_t>(text, 16) : std::nullopt;
}

}  // namespace corescope
