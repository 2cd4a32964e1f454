#include "symbolizer/unwind/unwinder.h"

#include <dwarf.h>

#include "symbolizer/unwind/expression.h"

namespace corescope {
namespace {

/// What a simple rule restores. The caller's other registers cannot be trusted after it.
constexpr uint32_t kTrackedRegisters = 1U << kBx | 1U << kBp | 1U << kSp | 1U << kIp;

/// How many words a function with no unwind information may have pushed: the six callee-saved registers
/// and a little more.
constexpr uint64_t kGuessedWords = 9;

/// Empty if the step reached the caller; otherwise why the walk ends.
using Stop = std::optional<StackEnd>;

class Walk {
 public:
  Walk(const Registers& registers, const StackCopy& stack, RuleSource& rules, FrameList& out,
       std::vector<uint64_t>* stack_pointers)
      : at_{registers},
        stack_(stack),
        rules_(rules),
        out_(out),
        stack_pointers_(stack_pointers),
        first_(out.size()),
        first_bp_(registers.values[kBp]),
        goroutine_(stack.resume.ip != 0 ? stack.resume : ResumePoint{}),
        system_sp_(stack.resume.ip == 0 ? stack.resume.sp : 0) {}

  StackEnd run(const Registers& registers) {
    const StackEnd end = to_root(/*tables_only=*/false);
    // The tables of assembly are written by hand, and some are wrong in places.
    const bool is_lost_at_once = out_.size() == first_ + 1 && (end == StackEnd::bad_frame || value(kIp) == 0);
    if (!is_lost_at_once) return end;
    at_ = {registers};
    return finish_by_guessing() ? StackEnd::complete : end;
  }

 private:
  /// With `tables_only`, code that has no unwind information ends the walk.
  StackEnd to_root(bool tables_only) {
    for (;;) {
      // A return address may be the first byte of the next function, if the call never returns.
      const CodeSite* site = rules_.site_at(value(kIp) - (at_.is_interrupted ? 0 : 1));
      if (site == nullptr) return StackEnd::bad_frame;
      if (out_.size() - first_ >= kMaxUserFrames) return StackEnd::too_deep;
      const uint64_t sp = value(kSp);
      Stop stop;
      if (site->rule.kind == UnwindRule::Kind::offset) [[likely]] {
        out_.push_back(site->frame);
        stop = step_by_offset(site->rule);
      } else {
        stop = take_rare_step(*site, tables_only);
      }
      if (stack_pointers_ != nullptr) stack_pointers_->resize(out_.size() - first_, sp);
      if (stop) return *stop == StackEnd::copy_ended && !tables_only ? finish_by_chain() : *stop;
    }
  }

  uint64_t value(unsigned number) const { return at_.registers.values[number]; }
  uint64_t words(int64_t count) const { return static_cast<uint64_t>(count) * stack_.word_bytes; }

  Stop take_rare_step(CodeSite site, bool tables_only) {
    const UnwindRule rule = site.rule;
    if (rule.kind == UnwindRule::Kind::unknown && !tables_only) {
      if (const Handover handover = rules_.walk_runtime(at_, stack_, out_); handover.is_taken)
        return handover.end;
    }
    if (rule.kind == UnwindRule::Kind::function_end && !at_.is_interrupted) return end_at_planted_address();
    out_.push_back(site.frame);
    switch (rule.kind) {
      case UnwindRule::Kind::offset:
      case UnwindRule::Kind::function_end: return step_by_offset(rule);
      case UnwindRule::Kind::row: return step_by_row(rules_.row_of(rule));
      case UnwindRule::Kind::root: return StackEnd::complete;
      case UnwindRule::Kind::to_goroutine: return step_to_goroutine(rule);
      case UnwindRule::Kind::to_system_stack: return step_to_system_stack(rule);
      case UnwindRule::Kind::unknown: break;
    }
    if (tables_only) return StackEnd::no_rule;
    if (at_.is_interrupted && finish_by_guessing()) return StackEnd::complete;
    return step_by_frame_pointer();
  }

  /// Whoever sets up a fiber writes the start of a function where its first frame's return address goes.
  Stop end_at_planted_address() {
    if (const CodeSite* site = rules_.site_at(value(kIp))) out_.push_back(site->frame);
    return StackEnd::complete;
  }

  /// A slot below the stack pointer has been popped: compilers do not describe that in epilogues.
  void restore(unsigned number, uint64_t slot, Registers& caller) const {
    if (slot < value(kSp) && !stack_.is_switch(value(kSp), slot)) return;
    if (uint64_t word = 0; stack_.read(slot, word)) {
      caller.set(number, word);
    } else {
      caller.known &= ~(1U << number);
    }
  }

  Stop step_by_offset(UnwindRule rule) {
    Registers& registers = at_.registers;
    if (!registers.has(rule.base)) return StackEnd::no_rule;
    cfa_ = value(rule.base) + static_cast<uint64_t>(int64_t{rule.value});
    if (cfa_ <= value(kSp) && !stack_.is_switch(value(kSp), cfa_)) return StackEnd::bad_frame;
    if (!stack_.read(cfa_ - words(1), registers.values[kIp])) return StackEnd::copy_ended;
    if (rule.bp_slot != 0) restore(kBp, cfa_ + words(rule.bp_slot), registers);
    if (rule.bx_slot != 0) restore(kBx, cfa_ + words(rule.bx_slot), registers);
    registers.values[kSp] = cfa_;
    registers.known &= kTrackedRegisters;
    at_.is_interrupted = false;
    after_frame_pointer_ = false;
    return value(kIp) == 0 ? Stop(StackEnd::complete) : std::nullopt;
  }

  Stop step_by_row(const UnwindRow& row) {
    const auto cfa = evaluate(row.cfa, at_.registers, stack_, 0);
    if (!cfa) return StackEnd::no_rule;
    cfa_ = *cfa;
    Registers caller = at_.registers;
    caller.known &= ~(1U << kIp);
    caller.set(kSp, *cfa);
    for (unsigned number = 0; number < kRegisterCount; ++number) {
      const std::span<const DwarfOperation> location = row.registers[number];
      if (location.empty()) continue;
      const bool computed = location.back().code == DW_OP_stack_value;
      const auto result =
          evaluate(location.first(location.size() - (computed ? 1 : 0)), at_.registers, stack_, *cfa);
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
    if (!row.signal_frame && caller.values[kSp] < value(kSp)) return StackEnd::bad_frame;
    at_ = {caller, row.signal_frame};
    after_frame_pointer_ = false;
    return value(kIp) == 0 && !row.signal_frame ? Stop(StackEnd::complete) : std::nullopt;
  }

  Stop step_over_frame_pointer() {
    const Stop stop = step_by_offset({UnwindRule::Kind::offset, kBp, -2, 0, static_cast<int32_t>(words(2))});
    after_frame_pointer_ = true;
    return stop == StackEnd::complete ? StackEnd::no_rule : stop;
  }

  Stop step_by_frame_pointer() {
    const uint64_t frame = value(kBp);
    if (!at_.registers.has(kBp)) return StackEnd::no_rule;
    // Zero ends a chain. With no chain behind it, it is just what the register happened to hold.
    if (frame == 0 && after_frame_pointer_) return StackEnd::complete;
    constexpr uint64_t kLargestFrame = uint64_t{8} << 20;
    if (frame - value(kSp) > kLargestFrame || frame % words(1) != 0) return StackEnd::no_rule;
    return step_over_frame_pointer();
  }

  Stop step_to_goroutine(UnwindRule rule) {
    if (goroutine_.ip != 0) return resume_goroutine();
    // With no frame of its own, it has yet to leave the goroutine's stack, or is back on it.
    if (at_.is_interrupted && rule.bp_slot == 0) return step_by_offset(rule);
    if (!at_.registers.has(kBp)) return StackEnd::no_rule;
    // The scheduler runs on behalf of no goroutine.
    if (value(kBp) == 0) return StackEnd::complete;
    const Stop stop = step_over_frame_pointer();
    return stop == StackEnd::bad_frame ? StackEnd::copy_ended : stop;
  }

  Stop resume_goroutine() {
    const ResumePoint point = std::exchange(goroutine_, {});
    at_ = {{}, false};
    at_.registers.set(kIp, point.ip);
    at_.registers.set(kSp, point.sp);
    // The runtime leaves a dummy frame in place of the function that switched.
    const CodeSite* site = rules_.site_at(point.ip);
    const bool is_dummy = site != nullptr && site->rule.kind == UnwindRule::Kind::to_goroutine;
    return is_dummy ? step_by_offset(site->rule) : std::nullopt;
  }

  /// The function has a frame of the same size on each stack. That on the goroutine's leads to the Go code
  /// that called C, and that on the system stack to the C code in between.
  Stop step_to_system_stack(UnwindRule rule) {
    const Stop stop = step_by_offset(rule);
    if (stop || system_sp_ == 0) return stop;
    goroutine_ = {value(kSp), value(kIp)};
    at_.registers.set(kSp, system_sp_);
    // An outer callback's place is kept at the bottom of this one's frame.
    if (!stack_.read(value(kSp), system_sp_)) system_sp_ = 0;
    return step_by_offset(rule);
  }

  /// For a leaf in assembly or start-up code, where the frame pointer would skip the caller. Tries the top
  /// words as the return address, and believes one only if unwind tables lead from it to the root.
  bool finish_by_guessing() {
    const size_t depth = out_.size();
    if (stack_pointers_ != nullptr) stack_pointers_->resize(depth - first_, value(kSp));
    for (int64_t count = 1; count <= int64_t{kGuessedWords}; ++count) {
      Walk guess = *this;
      if (!guess.step_by_offset({UnwindRule::Kind::offset, kSp, 0, 0, static_cast<int32_t>(words(count))}) &&
          guess.to_root(/*tables_only=*/true) == StackEnd::complete && guess.value(kIp) != 0 &&
          out_.size() > depth + 1) {
        return true;
      }
      out_.resize(depth);
      if (stack_pointers_ != nullptr) stack_pointers_->resize(depth - first_);
    }
    return false;
  }

  /// The kernel's chain can go on from a frame that keeps the frame pointer, if it passed through that frame.
  StackEnd finish_by_chain() {
    const size_t length = stack_.chain.size() / sizeof(uint64_t);
    if (!at_.registers.has(kBp) || cfa_ != value(kBp) + words(2)) return StackEnd::copy_ended;
    size_t next = 1;
    for (uint64_t frame = first_bp_; frame != value(kBp); ++next) {
      if (next >= length || !stack_.read(frame, frame)) return StackEnd::copy_ended;
    }
    const size_t depth = out_.size();
    const StackEnd end = follow_chain(stack_.chain, next, rules_, out_);
    if (stack_pointers_ != nullptr) stack_pointers_->resize(out_.size() - first_, cfa_);
    // By default the kernel stops after this many.
    constexpr size_t kLongestChain = 127;
    const bool is_cut = out_.size() == depth || next + (out_.size() - depth) >= kLongestChain;
    return is_cut ? StackEnd::copy_ended : end;
  }

  WalkPosition at_;
  const StackCopy& stack_;
  RuleSource& rules_;
  FrameList& out_;
  std::vector<uint64_t>* stack_pointers_;
  size_t first_;
  uint64_t first_bp_;
  uint64_t cfa_ = 0;  ///< Of the latest step, also one that failed.
  /// Where the walk goes on when it next changes to each of Go's two stacks; 0 if that is unknown.
  ResumePoint goroutine_;
  uint64_t system_sp_;
  bool after_frame_pointer_ = false;
};

}  // namespace

StackEnd unwind(const Registers& registers, const StackCopy& stack, RuleSource& rules, FrameList& out,
                std::vector<uint64_t>* stack_pointers) {
  if (!registers.has(kIp) || !registers.has(kSp)) return StackEnd::no_rule;
  return Walk(registers, stack, rules, out, stack_pointers).run(registers);
}

StackEnd follow_chain(std::string_view chain, size_t first, RuleSource& rules, FrameList& out) {
  const MemoryCopy entries{0, chain};
  for (uint64_t address = 0; entries.read(first * sizeof address, address); ++first) {
    const CodeSite* site = rules.site_at(address - (first == 0 ? 0 : 1));
    if (site == nullptr) return first == 0 ? StackEnd::bad_frame : StackEnd::unverified;
    out.push_back(site->frame);
  }
  return StackEnd::unverified;
}

}  // namespace corescope
