#include "symbolizer/runtimes/v8/v8_layout.h"

#include <string_view>

namespace corescope {
namespace {

class ConstantReader {
 public:
  explicit ConstantReader(const V8Constants& constants) : constants_(constants) {}

  /// The name of a field ends in its C++ type, which changes from version to version.
  std::optional<uint16_t> find(std::string_view start) const {
    const auto found = constants_.lower_bound(start);
    if (found == constants_.end() || !found->first.starts_with(start)) return std::nullopt;
    return static_cast<uint16_t>(found->second);
  }

  uint16_t need(std::string_view start, std::string_view other_start = {}) {
    auto value = find(start);
    if (!value && !other_start.empty()) value = find(other_start);
    is_complete_ = is_complete_ && value;
    return value.value_or(0);
  }

  bool is_complete() const { return is_complete_; }

 private:
  const V8Constants& constants_;
  bool is_complete_ = true;
};

}  // namespace

V8Build v8_build_of(const V8Constants& constants) {
  // Those of Node 18 and Node 24.
  constexpr std::pair kOldest{10, 2};
  constexpr std::pair kNewest{13, 6};
  ConstantReader in(constants);
  V8Build build{in.need("major_"), in.need("minor_")};
  V8Layout layout{};
  layout.shared_type = in.need("type_SharedFunctionInfo__");
  layout.script_type = in.need("type_Script__");
  layout.scope_type = in.need("type_ScopeInfo__");
  layout.bytecode_type = in.need("type_BytecodeArray__");
  layout.feedback_type = in.need("type_FeedbackVector__");
  layout.interpreter_data_type = in.need("type_InterpreterData__");
  layout.instructions_type = in.need("type_InstructionStream__", "type_Code__");
  layout.code_type = in.need("type_Code__");
  layout.is_code_apart = layout.instructions_type != layout.code_type;
  // Older versions do not publish all of these.
  layout.instructions_header =
      in.need("class_InstructionStream__instruction_start__", "class_Code__instruction_start__");
  layout.code_flags = in.find("class_Code__flags__").value_or(48);
  layout.code_bytes = in.find("class_Code__instruction_size__").value_or(56);
  layout.code_data = in.find("class_Code__deoptimization_data__").value_or(layout.is_code_apart ? 8 : 16);
  layout.code_positions = layout.code_data + 8;
  layout.baseline_kind = in.need("CodeKindBaseline");
  layout.deopt_literals = in.find("DeoptimizationDataLiteralArrayIndex").value_or(2);
  layout.deopt_inlinings = in.find("DeoptimizationDataInliningPositionsIndex").value_or(7);
  layout.deopt_shared = layout.deopt_inlinings - 1;
  layout.function_shared = in.need("class_JSFunction__shared__");
  layout.shared_name = in.need("class_SharedFunctionInfo__name_or_scope_info__");
  layout.shared_script = in.need("class_SharedFunctionInfo__script");
  layout.bytecode_header = in.need("class_BytecodeArray__data__");
  layout.scope_first_local = in.need("scopeinfo_idx_first_vars");
  layout.has_feedback_in_frames = build.major >= 12;
  const std::pair version(build.major, build.minor);
  const bool has_full_pointers = in.need("TaggedSize") == sizeof(uint64_t);
  if (in.is_complete() && has_full_pointers && version >= kOldest && version <= kNewest)
    build.layout = layout;
  return build;
}

}  // namespace corescope
