#include "symbolizer/unwind/unwinder.h"

#include <dwarf.h>

#include "symbolizer/unwind/expression.h"

namespace corescope {
namespace {

constexpr uint64_t kWordBytes = sizeof(uint64_t);

/// What a simple rule restores. The caller's other registers cannot be trusted after it.
constexpr uint32_t kTrackedRegisters = 1U << kBx | 1U << kBp | 1U << kSp | 1U << kIp;

/// How many words a function with no unwind information may have pushed: the six callee-saved registers
/// and a little more.
constexpr uint64_t kGuessedWords = 9;

/// Empty if the step reached the caller; otherwise why the walk ends.
using Stop = std::optional<StackEnd>;

class Walk {
 public:
  Walk(const Registers& registers, const StackCopy& stack, RuleSource& rules, FrameList& out)
      : registers_(registers), stack_(stack), rules_(rules), out_(out), limit_(out.size() + kMaxUserFrames) {}

  /// With `tables_only`, code that has no unwind information ends the walk.
  StackEnd to_root(bool tables_only) {
    for (;;) {
      // A return address may be the first byte of the next function, if the call never returns.
      const CodeSite* site = rules_.site_at(registers_.values[kIp] - (interrupted_ ? 0 : 1));
      if (site == nullptr) return StackEnd::bad_frame;
      if (out_.size() == limit_) return StackEnd::too_deep;
      out_.push_back(site->frame);
      Stop stop;
      switch (const UnwindRule rule = site->rule; rule.kind) {
        case UnwindRule::Kind::offset: stop = step_by_offset(rule); break;
        case UnwindRule::Kind::row: stop = step_by_row(rules_.row_of(rule)); break;
        case UnwindRule::Kind::root: return StackEnd::complete;
        case UnwindRule::Kind::unknown:
          if (tables_only) return StackEnd::no_rule;
          if (interrupted_ && finish_by_guessing()) return StackEnd::complete;
          stop = step_by_frame_pointer();
          break;
      }
      if (stop) return *stop;
    }
  }

 private:
  /// A slot below the stack pointer has been popped: compilers do not describe that in epilogues.
  void restore(unsigned number, uint64_t slot, Registers& caller) const {
    if (slot < registers_.values[kSp]) return;
    if (uint64_t word = 0; stack_.read(slot, word)) {
      caller.set(number, word);
    } else {
      caller.known &= ~(1U << number);
    }
  }

  Stop step_by_offset(UnwindRule rule) {
    if (!registers_.has(rule.base)) return StackEnd::no_rule;
    const uint64_t cfa = registers_.values[rule.base] + static_cast<uint64_t>(int64_t{rule.value});
    if (cfa <= registers_.values[kSp]) return StackEnd::bad_frame;
    if (!stack_.read(cfa - kWordBytes, registers_.values[kIp])) return StackEnd::copy_ended;
    if (rule.bp_slot != 0)
      restore(kBp, cfa + (static_cast<uint64_t>(int64_t{rule.bp_slot}) * kWordBytes), registers_);
    if (rule.bx_slot != 0)
      restore(kBx, cfa + (static_cast<uint64_t>(int64_t{rule.bx_slot}) * kWordBytes), registers_);
    registers_.values[kSp] = cfa;
    registers_.known &= kTrackedRegisters;
    interrupted_ = false;
    after_frame_pointer_ = false;
    return registers_.values[kIp] == 0 ? Stop(StackEnd::complete) : std::nullopt;
  }

  Stop step_by_row(const UnwindRow& row) {
    const auto cfa = evaluate(row.cfa, registers_, stack_, 0);
    if (!cfa) return StackEnd::no_rule;
    Registers caller = registers_;
    caller.known &= ~(1U << kIp);
    caller.set(kSp, *cfa);
    for (unsigned number = 0; number < kRegisterCount; ++number) {
      const std::span<const DwarfOperation> location = row.registers[number];
      if (location.empty()) continue;
      const bool computed = location.back().code == DW_OP_stack_value;
      const auto result =
          evaluate(location.first(location.size() - (computed ? 1 : 0)), registers_, stack_, *cfa);
      if (!result) {
        caller.known &= ~(1U << number);
      } else if (computed || location.back().code == DW_OP_regx) {
        caller.set(number, *result);
      } else {
        restore(number, *result, caller);
      }
    }
    if (!caller.has(kIp) || !caller.has(kSp)) return StackEnd::copy_ended;
    // Equal is possible: vfork keeps its return address in a register.
    if (!row.signal_frame && caller.values[kSp] < registers_.values[kSp]) return StackEnd::bad_frame;
    registers_ = caller;
    interrupted_ = row.signal_frame;
    after_frame_pointer_ = false;
    return std::nullopt;
  }

  Stop step_by_frame_pointer() {
    const uint64_t frame = registers_.values[kBp];
    if (!registers_.has(kBp)) return StackEnd::no_rule;
    // Zero ends a chain. With no chain behind it, it is just what the register happened to hold.
    if (frame == 0 && after_frame_pointer_) return StackEnd::complete;
    constexpr uint64_t kLargestFrame = uint64_t{8} << 20;
    if (frame - registers_.values[kSp] > kLargestFrame || frame % kWordBytes != 0) return StackEnd::no_rule;
    const Stop stop = step_by_offset({UnwindRule::Kind::offset, kBp, -2, 0, 2 * kWordBytes});
    after_frame_pointer_ = true;
    return stop == StackEnd::complete ? StackEnd::no_rule : stop;
  }

  /// For a leaf in assembly or start-up code, where the frame pointer would skip the caller. Tries the top
  /// words as the return address, and believes one only if unwind tables lead from it to the root.
  bool finish_by_guessing() {
    const size_t depth = out_.size();
    for (uint64_t words = 1; words <= kGuessedWords; ++words) {
      Walk guess = *this;
      const auto frame_size = static_cast<int32_t>(words * kWordBytes);
      if (!guess.step_by_offset({UnwindRule::Kind::offset, kSp, 0, 0, frame_size}) &&
          guess.to_root(/*tables_only=*/true) == StackEnd::complete && guess.registers_.values[kIp] != 0 &&
          out_.size() > depth + 1) {
        return true;
      }
      out_.resize(depth);
    }
    return false;
  }

  Registers registers_;
  const StackCopy& stack_;
  RuleSource& rules_;
  FrameList& out_;
  size_t limit_;
  bool interrupted_ = true;
  bool after_frame_pointer_ = false;
};

}  // namespace

StackEnd unwind(const Registers& registers, const StackCopy& stack, RuleSource& rules, FrameList& out) {
  if (!registers.has(kIp) || !registers.has(kSp)) return StackEnd::no_rule;
  return Walk(registers, stack, rules, out).to_root(/*tables_only=*/false);
}

}  // namespace corescope
