#include "symbolizer/runtimes/v8/script_walker.h"

#include <absl/container/flat_hash_set.h>

#include "symbolizer/runtimes/v8/compiled_code.h"
#include "symbolizer/unwind/instructions.h"

namespace corescope {
namespace {

// Every frame of V8 keeps the frame pointer. These are below it.
constexpr uint64_t kFrameMarker = 8;  ///< Twice the frame's type, or a JavaScript function's context.
constexpr uint64_t kFrameClosure = 16;
constexpr uint64_t kFrameBytecodeArray = 32;
constexpr uint64_t kFrameBytecodeOffset = 40;
constexpr uint64_t kFrameFeedback = 48;
/// The types of the two frames through which C++ calls JavaScript.
constexpr uint64_t kLastEntryType = 2;

/// What the code at an instruction has made of its own frame.
struct LeafShape {
  bool has_frame = true;
  uint8_t pushed = 0;  ///< Without a frame: the words above its return address.
};

/// Reads on from `pc` until an instruction shows whether the frame pointer is the code's own.
LeafShape shape_at(uint64_t pc, ProcessMemory& memory) {
  using Effect = Instruction::Effect;
  constexpr int kMostInstructions = 160;
  constexpr uint64_t kLongestInstruction = 16;
  int64_t popped = 0;
  for (int count = 0; count < kMostInstructions; ++count) {
    const std::string bytes = memory.bytes(pc, kLongestInstruction);
    const auto next = decode_instruction({pc, bytes}, pc);
    if (!next || next->effect == Effect::call || next->effect == Effect::leave ||
        next->effect == Effect::trap)
      break;
    const LeafShape frameless{false, static_cast<uint8_t>(std::clamp<int64_t>(popped, 0, UINT8_MAX))};
    if (next->effect == Effect::ret || next->effect == Effect::indirect_jump) return frameless;
    if (next->effect == Effect::push && next->source == kBp) return frameless;
    if (next->target == kBp && next->source == kSp) return {false, 1};
    if (next->target == kBp || (next->target == kSp && next->source == kBp)) break;
    if (next->effect == Effect::pop) ++popped;
    if (next->effect == Effect::push) --popped;
    if (next->effect == Effect::sum && next->target == kSp) popped += next->amount / 8;
    pc = next->effect == Effect::jump ? next->destination : next->end();
  }
  return {};
}

class ScriptWalker final : public FrameWalker {
 public:
  ScriptWalker(const V8Layout& layout, MemoryClaim claim) : layout_(layout), counted_(std::move(claim)) {}

  RuntimeStretch walk(const WalkPosition& from, const StackCopy& stack, ProcessMemory& memory) override {
    if (counted_.must_forget()) {
      code_.forget();
      functions_.forget();
      leaves_ = decltype(leaves_)();
    }
    V8Heap heap(layout_, memory, map_types_);
    RuntimeStretch result;
    if (!from.registers.has(kBp)) return result;
    Walk walk{stack,
              heap,
              result.frames,
              from.registers.values[kIp],
              from.registers.values[kSp],
              from.registers.values[kBp],
              from.is_interrupted};
    if (from.is_interrupted) leave_frameless_leaf(walk);
    result.handover = {true, walk_frames(walk)};
    result.next = {{}, false};
    result.next.registers.set(kIp, walk.pc);
    result.next.registers.set(kSp, walk.sp);
    result.next.registers.set(kBp, walk.bp);
    return result;
  }

 private:
  struct Walk {
    const StackCopy& stack;
    V8Heap& heap;
    std::vector<RuntimeFrame>& frames;
    uint64_t pc;
    uint64_t sp;
    uint64_t bp;
    bool is_interrupted;

    uint64_t slot(uint64_t address) const {
      uint64_t word = 0;
      stack.read(address, word);
      return word;
    }
    /// The instruction, or for a caller the last byte of its call.
    uint64_t place() const { return pc - (is_interrupted ? 0 : 1); }
  };

  const CompiledCode* code_of(Walk& walk) {
    return code_.code_at(walk.place(), walk.is_interrupted ? LastCheck::kForLeaf : LastCheck::kForCallers,
                         walk.heap);
  }

  LeafShape shape_of_leaf(Walk& walk, const CompiledCode* code) {
    // Baseline code begins by calling a builtin that makes its frame.
    constexpr uint64_t kBaselinePrologue = 20;
    if (code != nullptr && code->kind == CompiledCode::Kind::baseline &&
        walk.pc - code->start < kBaselinePrologue)
      return {false};
    if (code != nullptr) return shape_at(walk.pc, walk.heap.memory);
    // Builtins never change.
    if (const auto known = leaves_.find(walk.pc); known != leaves_.end()) return known->second;
    const LeafShape shape = shape_at(walk.pc, walk.heap.memory);
    if (walk.heap.memory.is_closed())
      return {code_.code_at(walk.slot(walk.sp), LastCheck::kForCallers, walk.heap) == nullptr};
    counted_.add(2 * sizeof(std::pair<uint64_t, LeafShape>));
    return leaves_[walk.pc] = shape;
  }

  /// Most builtins have no frame, and no code has one at its very start and end. The frame pointer is then
  /// the caller's.
  void leave_frameless_leaf(Walk& walk) {
    const CompiledCode* code = code_of(walk);
    const LeafShape shape = shape_of_leaf(walk, code);
    if (shape.has_frame) return;
    // Code that drops its arguments has its return address in a register for a moment.
    const uint64_t top = walk.sp + (shape.pushed * sizeof(uint64_t));
    const uint64_t caller = walk.slot(top);
    if (!may_be_return_address(caller, walk)) return;
    add_frames(walk, code_of(walk), /*has_frame=*/false);
    walk.pc = caller;
    walk.sp = top + sizeof caller;
    walk.is_interrupted = false;
  }

  bool may_be_return_address(uint64_t address, Walk& walk) {
    if (const auto known = calls_.find(address); known != calls_.end()) return true;
    if (walk.stack.current.holds(address) || is_small_integer(address)) return false;
    constexpr uint64_t kLongestCall = 8;
    constexpr size_t kMostRemembered = 4096;
    const std::string bytes = walk.heap.memory.bytes(address - kLongestCall, kLongestCall);
    for (uint64_t length = 2; length <= bytes.size(); ++length) {
      const auto call = decode_instruction({address - kLongestCall, bytes}, address - length);
      if (!call || call->effect != Instruction::Effect::call || call->end() != address) continue;
      if (calls_.size() == kMostRemembered) calls_.clear();
      return calls_.insert(address).second;
    }
    return walk.heap.memory.is_closed() &&
           code_.code_at(address, LastCheck::kForCallers, walk.heap) != nullptr;
  }

  /// True if the frame is one of the interpreter's, whether or not its function can still be told.
  bool add_interpreted(Walk& walk) {
    const Tagged bytecode = walk.slot(walk.bp - kFrameBytecodeArray);
    const Tagged offset = walk.slot(walk.bp - kFrameBytecodeOffset);
    const bool is_function =
        (walk.slot(walk.bp - kFrameMarker) & walk.slot(walk.bp - kFrameClosure) & bytecode & 1) != 0;
    // The offset counts from the tagged address, and is just before the bytecode on entry.
    if (!is_function || !is_small_integer(offset) ||
        small_integer(offset) + 2 < static_cast<int32_t>(layout_.bytecode_header))
      return false;
    const FunctionPointer function = functions_.of_bytecode(bytecode, walk.slot(walk.bp - kFrameClosure),
                                                            walk.slot(walk.bp - kFrameFeedback), walk.heap);
    if (!function && walk.heap.type_of(bytecode) != layout_.bytecode_type && walk.pc != interpreter_return_)
      return false;
    if (function && !walk.is_interrupted) interpreter_return_ = walk.pc;
    walk.frames.push_back({function ? function : unknown_});
    return true;
  }

  FunctionPointer function_of_baseline(Walk& walk, const CompiledCode& code, bool has_frame) {
    const Tagged bytecode = walk.heap.type_of(code.data) == layout_.interpreter_data_type
                                ? walk.heap.field(code.data, 8)
                                : code.data;
    // A function is called with its closure in rdi, but that is not at hand here.
    if (!has_frame) return functions_.of_bytecode(bytecode, 0, 0, walk.heap);
    const uint64_t feedback = layout_.has_feedback_in_frames ? kFrameFeedback : kFrameBytecodeOffset;
    return functions_.of_bytecode(bytecode, walk.slot(walk.bp - kFrameClosure), walk.slot(walk.bp - feedback),
                                  walk.heap);
  }

  void add_frames(Walk& walk, const CompiledCode* code, bool has_frame) {
    using Kind = CompiledCode::Kind;
    std::vector<RuntimeFrame>& frames = walk.frames;
    const Kind kind = code != nullptr ? code->kind : Kind::other;
    if (kind == Kind::pattern) {
      frames.push_back({pattern_});
    } else if (kind == Kind::baseline) {
      const FunctionPointer function = function_of_baseline(walk, *code, has_frame);
      frames.push_back({function ? function : unknown_});
    } else if (kind == Kind::optimised) {
      code->add_inlined(walk.place(), frames);
      frames.push_back({code->function ? code->function : unknown_});
    } else {
      frames.push_back({nullptr, walk.place()});
      // With --interpreted-frames-native-stack, each function has a copy of the interpreter's entry.
      if (has_frame && add_interpreted(walk) && code != nullptr) frames.erase(frames.end() - 2);
    }
  }

  /// Empty if it has reached C++.
  std::optional<StackEnd> walk_frames(Walk& walk) {
    for (;;) {
      if (walk.frames.size() >= kMaxUserFrames) return StackEnd::too_deep;
      const CompiledCode* code = code_of(walk);
      // C++ calls a regular expression with no frame in between.
      const bool is_pattern = code != nullptr && code->kind == CompiledCode::Kind::pattern;
      add_frames(walk, code, /*has_frame=*/true);
      constexpr uint64_t kLargestFrame = uint64_t{8} << 20;
      if (walk.bp - walk.sp > kLargestFrame) return StackEnd::no_rule;
      if (!walk.stack.current.holds(walk.bp + 8)) return StackEnd::copy_ended;
      const uint64_t marker = walk.slot(walk.bp - kFrameMarker);
      const bool is_entry = code == nullptr && marker % 2 == 0 && (marker / 2) - 1 < kLastEntryType;
      // A frame that is neither a function's nor of a type is not V8's.
      constexpr uint64_t kMostTypes = 64;
      const bool is_foreign = code == nullptr && marker % 2 == 0 && (marker / 2) - 1 >= kMostTypes;
      walk.pc = walk.slot(walk.bp + 8);
      walk.sp = walk.bp + 16;
      walk.bp = walk.slot(walk.bp);
      walk.is_interrupted = false;
      if (is_entry || is_pattern || is_foreign) return std::nullopt;
    }
  }

  V8Layout layout_;
  WalkerMemory counted_;
  ScriptFunctions functions_{counted_};
  CompiledCodeCache code_{functions_, counted_};
  absl::flat_hash_map<Tagged, uint16_t> map_types_;
  absl::flat_hash_map<uint64_t, LeafShape> leaves_;
  absl::flat_hash_set<uint64_t> calls_;  ///< Addresses that follow a call.
  uint64_t interpreter_return_ = 0;
  FunctionPointer unknown_ = std::make_shared<const SourceFunction>(SourceFunction{ModuleKind::javascript});
  FunctionPointer pattern_ =
      std::make_shared<const SourceFunction>(SourceFunction{ModuleKind::javascript, "(regular expression)"});
};

}  // namespace

std::unique_ptr<FrameWalker> make_script_walker(const V8Layout& layout, MemoryClaim claim) {
  return std::make_unique<ScriptWalker>(layout, std::move(claim));
}

}  // namespace corescope
