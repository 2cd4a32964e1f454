#include "symbolizer/runtimes/v8/heap.h"

#include <vector>

#include "symbolizer/runtimes/characters.h"

namespace corescope {
namespace {

// The low bits of a string's type say how it is stored.
constexpr uint16_t kStorageBits = 7;
constexpr uint16_t kInline = 0;
constexpr uint16_t kJoined = 1;
constexpr uint16_t kExternal = 2;
constexpr uint16_t kSliced = 3;
constexpr uint16_t kForwarded = 5;
constexpr uint16_t kOneByte = 8;
constexpr uint16_t kUncached = 16;

constexpr uint64_t kStringLength = 12;
constexpr uint64_t kFirstPart = 16;
constexpr uint64_t kSecondPart = 24;
constexpr size_t kLongestName = 1024;

}  // namespace

Tagged V8Heap::element(Tagged array, uint64_t index) {
  const Tagged length = field(array, 8);
  const bool is_inside =
      is_small_integer(length) && index < static_cast<uint32_t>(std::max(0, small_integer(length)));
  return is_inside ? field(array, kArrayContents + (index * sizeof(Tagged))) : 0;
}

std::string V8Heap::bytes_of(Tagged array) {
  const Tagged length = field(array, 8);
  return memory.bytes(address_of(array) + kArrayContents,
                      is_small_integer(length) ? static_cast<uint32_t>(small_integer(length)) : 0);
}

uint16_t V8Heap::type_of_map(Tagged map) {
  constexpr uint64_t kMapType = 12;
  // From here on, types are those of the program's objects, whose maps come and go.
  constexpr uint16_t kFirstProgramType = 1024;
  constexpr size_t kMostRemembered = 1024;
  if (map % sizeof map != 1) return kNoType;
  if (const auto known = map_types_.find(map); known != map_types_.end()) return known->second;
  // The map of a map is its own map.
  const Tagged meta = field(map, 0);
  const Tagged root = field(meta, 0);
  if (meta % sizeof meta != 1 || root != field(root, 0) || root == 0) return kNoType;
  const auto type = memory.get<uint16_t>(address_of(map) + kMapType);
  if (type < kFirstProgramType && map_types_.size() < kMostRemembered) map_types_[map] = type;
  return type;
}

V8Heap::Characters V8Heap::characters_of(Tagged string) {
  constexpr int kMostSteps = 4;
  Characters result{0, memory.get<uint32_t>(address_of(string) + kStringLength)};
  uint64_t skipped = 0;
  for (int step = 0; step < kMostSteps && is_string(string); ++step) {
    const uint16_t type = type_of(string);
    const uint16_t storage = type & kStorageBits;
    result.width = (type & kOneByte) != 0 ? 1 : 2;
    if (storage == kInline) result.address = address_of(string) + kFirstPart;
    if (storage == kExternal && (type & kUncached) == 0) result.address = field(string, kSecondPart);
    if (storage == kInline || storage == kExternal) break;
    if (storage == kSliced) skipped += static_cast<uint32_t>(small_integer(field(string, kSecondPart)));
    // A joined string that has been flattened has all of it in its first part.
    const Tagged next = field(string, kFirstPart);
    const bool is_flat =
        storage == kSliced || storage == kForwarded ||
        (storage == kJoined && memory.get<uint32_t>(address_of(next) + kStringLength) == result.count);
    string = is_flat ? next : 0;
  }
  if (result.address == 0) return {};
  result.address += skipped * result.width;
  return result;
}

std::string V8Heap::text_of(Tagged string) {
  constexpr int kMostParts = 128;
  std::string text;
  std::vector<Tagged> parts{string};
  for (int count = 0; !parts.empty(); ++count) {
    Tagged part = parts.back();
    parts.pop_back();
    // The collector leaves the new address of a string that it has moved in the place of its map.
    if (const uint64_t moved = field(part, 0); moved != 0 && moved % sizeof moved == 0) part = moved + 1;
    if (count == kMostParts || !is_string(part)) return {};
    if ((type_of(part) & kStorageBits) == kJoined) {
      parts.insert(parts.end(), {field(part, kSecondPart), field(part, kFirstPart)});
      continue;
    }
    const Characters characters = characters_of(part);
    if (characters.address == 0 || text.size() + characters.count > kLongestName) return {};
    text += utf8_of(memory.bytes(characters.address, uint64_t{characters.count} * characters.width),
                    characters.width);
  }
  return text;
}

bool V8Heap::may_have_text(Tagged string) {
  if (!is_string(string)) return type_of(string) == kNoType;
  const auto length = memory.get<uint32_t>(address_of(string) + kStringLength);
  return length != 0 && length <= kLongestName;
}

}  // namespace corescope
