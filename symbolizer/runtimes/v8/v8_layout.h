#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace corescope {

/// The numbers of types, and the offsets of fields from the start of their objects.
struct V8Layout {
  uint16_t shared_type, script_type, scope_type, bytecode_type, feedback_type, interpreter_data_type;
  /// Of the object that holds instructions, and of the one that describes them. In Node 18, the first has
  /// both.
  uint16_t instructions_type, code_type;
  bool is_code_apart;
  uint32_t instructions_header, code_flags, code_bytes, code_data, code_positions;
  uint32_t baseline_kind;
  /// Places in the array that optimised code keeps for its deoptimisation.
  uint32_t deopt_literals, deopt_shared, deopt_inlinings;
  uint32_t function_shared, shared_name, shared_script, bytecode_header;
  uint32_t scope_first_local;  ///< In words after its map.
  bool has_feedback_in_frames;
};

struct V8Build {
  int major = 0;
  int minor = 0;
  std::optional<V8Layout> layout;  ///< Empty for a version that we do not know.
};

/// The values of its v8dbg_ symbols, without that prefix, and its version as "major_E" and "minor_E".
using V8Constants = std::map<std::string, int32_t, std::less<>>;

V8Build v8_build_of(const V8Constants& constants);

}  // namespace corescope
