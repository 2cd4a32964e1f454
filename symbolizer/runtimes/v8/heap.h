#pragma once

#include "symbolizer/runtimes/process_memory.h"
#include "symbolizer/runtimes/v8/v8_layout.h"

namespace corescope {

/// A word of V8's heap: a small integer, or the address of an object plus one, or plus three if it is weak.
using Tagged = uint64_t;

inline bool is_small_integer(Tagged value) { return static_cast<uint32_t>(value) == 0; }
inline int32_t small_integer(Tagged value) { return static_cast<int32_t>(value >> 32); }
inline uint64_t address_of(Tagged object) { return object & ~uint64_t{3}; }

/// Reads V8's objects in one look at its memory.
class V8Heap {
 public:
  static constexpr uint16_t kNoType = UINT16_MAX;
  /// Arrays of every sort have their length at 8, and their contents here.
  static constexpr uint64_t kArrayContents = 16;

  /// `map_types` remembers the types of V8's own maps from one look to the next.
  V8Heap(const V8Layout& layout, ProcessMemory& memory, absl::flat_hash_map<Tagged, uint16_t>& map_types)
      : layout(layout), memory(memory), map_types_(map_types) {}

  /// 0 unless `object` is one.
  Tagged field(Tagged object, uint64_t offset) {
    return (object & 1) != 0 ? memory.word(address_of(object) + offset) : 0;
  }
  /// 0 past the array's end.
  Tagged element(Tagged array, uint64_t index);
  bool is_empty_array(Tagged array) { return type_of(array) != kNoType && field(array, 8) == 0; }
  /// Those of a byte array; empty if they are too many.
  std::string bytes_of(Tagged array);

  uint16_t type_of_map(Tagged map);
  /// `kNoType` also for an object that the collector has moved.
  uint16_t type_of(Tagged object) { return type_of_map(field(object, 0)); }
  bool is_string(Tagged object) { return type_of(object) < kFirstNonString; }

  /// As UTF-8. Empty if it is no string, or longer than a name can be.
  std::string text_of(Tagged string);
  /// True unless it is certain that `text_of` is empty, whatever the collector is doing.
  bool may_have_text(Tagged string);

  /// Where the characters of a flat string are.
  struct Characters {
    uint64_t address = 0;
    uint32_t count = 0;
    uint32_t width = 1;
  };
  Characters characters_of(Tagged string);

  const V8Layout& layout;
  ProcessMemory& memory;

 private:
  static constexpr uint16_t kFirstNonString = 128;

  absl::flat_hash_map<Tagged, uint16_t>& map_types_;
};

}  // namespace corescope
