#pragma once

#include <absl/container/inlined_vector.h>

#include <deque>

#include "symbolizer/runtimes/runtime.h"

// What walkers share in remembering a process's code. They remember nothing from memory that is closed.

namespace corescope {

/// The frames at one address of compiled code, innermost first.
using InlinedFrames = absl::InlinedVector<RuntimeFrame, 2>;

/// Where the native walk goes on.
inline WalkPosition native_caller(uint64_t return_address, uint64_t sp, uint64_t bp) {
  WalkPosition position{{}, false};
  position.registers.set(kIp, return_address);
  position.registers.set(kSp, sp);
  position.registers.set(kBp, bp);
  return position;
}

/// When something that a walker remembers was last compared with the process's memory. That is only done when
/// a stack leads to it, so to mislead it would have to be freed and replaced soon after it has run.
class LastCheck {
 public:
  /// For any address in a piece of code.
  static constexpr Nanos kForCode = 1s;
  /// For a return address or a pointer that we have met before, which its successor would have to share.
  static constexpr Nanos kForSamePlace = 8s;
  static constexpr Nanos kNever = 0s;

  explicit LastCheck(const ProcessMemory& memory) : time_(memory.now()) {}

  /// Calls `is_same` if the last check is older than `trust`.
  template <class IsSame>
  bool holds(const ProcessMemory& memory, Nanos trust, const IsSame& is_same) {
    if (memory.now() - time_ <= trust) return true;
    // The last samples of a process that has exited can only go by what was.
    if (!is_same())
      return memory.is_recall() || (memory.is_closed() && memory.now() - time_ <= kForSamePlace);
    time_ = memory.now();
    return true;
  }

 private:
  MonoTime time_;
};

/// Owns the functions that a walker has found, and counts all else that it remembers.
class WalkerMemory {
 public:
  explicit WalkerMemory(const std::shared_ptr<MemoryShare>& share) : claim_(share) {}

  void add(size_t bytes) { claim_.resize(claim_.bytes() + bytes); }

  const SourceFunction* keep(SourceFunction function) {
    add(sizeof function + function.name.size() + function.file.size());
    return &functions_.emplace_back(std::move(function));
  }

  bool is_too_much() const {
    // Enough for the code of a few stacks, so that a full share does not have every sample read anew.
    constexpr size_t kAlwaysAllowed = size_t{256} << 10;
    const MemoryShare& share = *claim_.share();
    return claim_.bytes() > kAlwaysAllowed && (share.room() == 0 || claim_.bytes() > share.limit() / 3 * 2);
  }

 private:
  MemoryClaim claim_;
  std::deque<SourceFunction> functions_;
};

/// A walker whose `Knowledge` only grows, and is begun afresh when it has grown too much. That is made of a
/// `Build` and a `WalkerMemory`, and has the `walk`.
template <class Knowledge, class Build>
class RememberingWalker final : public FrameWalker {
 public:
  RememberingWalker(const Build& build, std::shared_ptr<MemoryShare> share)
      : build_(build), share_(std::move(share)) {}

  void walk(const WalkPosition& from, const StackCopy& stack, ProcessMemory& memory,
            RuntimeStretch& out) override {
    if (!state_ || (!memory.is_closed() && state_->counted.is_too_much()))
      state_ = std::make_shared<State>(build_, share_);
    out.handover = {};
    out.frames.clear();
    if (!memory.is_recall()) out.owner = state_;
    state_->knowledge.walk(from, stack, memory, out);
  }

 private:
  struct State {
    State(const Build& build, const std::shared_ptr<MemoryShare>& share)
        : counted(share), knowledge(build, counted) {}
    WalkerMemory counted;
    Knowledge knowledge;
  };

  Build build_;
  std::shared_ptr<MemoryShare> share_;
  std::shared_ptr<State> state_;
};

}  // namespace corescope
