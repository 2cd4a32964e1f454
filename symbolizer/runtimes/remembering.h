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
/// a stack leads to it, so to mislead it would have to be freed and replaced soon after it has run. Programs
/// that make code as they run do just that, and get the very same addresses. So a check is due after a
/// quarter of the time that the thing has been seen to last, and sooner in a process that has surprised us.
class LastCheck {
 public:
  /// For any address in a piece of code.
  static constexpr Nanos kForCode = 1s;
  /// For a return address or a pointer that we have met before, which its successor would have to share.
  static constexpr Nanos kForSamePlace = 8s;
  static constexpr Nanos kNever = 0s;

  explicit LastCheck(const ProcessMemory& memory) : first_(memory.now()), time_(first_) {}

  /// Calls `is_same` if the last check is older than `trust`.
  template <class IsSame>
  bool holds(ProcessMemory& memory, Nanos trust, const IsSame& is_same) {
    const Nanos unchecked = memory.now() - time_;
    if (unchecked <= std::min({trust, (time_ - first_) / 4, memory.longest_trust})) return true;
    const size_t vanished = memory.vanished;
    if (is_same()) {
      time_ = memory.now();
      return true;
    }
    // The last samples of a process can only go by what was, once it has exited or is taking its heap apart.
    const bool is_gone = memory.is_closed() || memory.vanished != vanished;
    return memory.is_recall() || (is_gone && unchecked <= std::min(kForSamePlace, memory.longest_trust));
  }

  /// Call when something new is found in the place of what was checked. Either function may be null.
  /// Mostly the collector has only moved a part of it, or its trust had long run out.
  void compare(const SourceFunction* old, const SourceFunction* found, Nanos trust,
               ProcessMemory& memory) const {
    const auto words = [](const SourceFunction* one) {
      return std::tie(one->name, one->file, one->first_line);
    };
    // Code from the look before this one may have run after it.
    constexpr Nanos kBetweenLooks = 350ms;
    const Nanos window = 2 * (trust == kForCode ? std::clamp(time_ - first_, kBetweenLooks, trust) : trust);
    if (old != nullptr && found != nullptr && memory.now() - time_ <= window && words(old) != words(found))
      ++memory.surprises;
  }

 private:
  MonoTime first_;
  MonoTime time_;
};

/// Owns the functions that a walker has found, and counts all else that it remembers.
class WalkerMemory {
 public:
  explicit WalkerMemory(const std::shared_ptr<MemoryShare>& share) : claim_(share) {}

  /// For the length of one walk, whose `memory` is closed if it brings in more than the share can ever hold.
  void begin_walk(ProcessMemory& memory) {
    memory_ = &memory;
    known_before_ = functions_.size();
    memory.familiar = &regions_;
    add(2 * sizeof(uint64_t) * (regions_.size() - std::exchange(counted_regions_, regions_.size())));
  }

  void add(size_t bytes) {
    claim_.resize(claim_.bytes() + bytes);
    if (memory_ == nullptr || bytes == 0) return;
    memory_->has_taught = true;
    const MemoryShare& share = *claim_.share();
    if (claim_.bytes() > kAlwaysAllowed && share.used() > 2 * share.limit()) memory_->close();
  }

  const SourceFunction* keep(SourceFunction function) {
    add(sizeof function + function.name.size() + function.file.size());
    return &functions_.emplace_back(std::move(function));
  }

  /// For a walk that has met replaced code. What it has found may have come only after the samples so far.
  void doubt_new_functions() {
    for (size_t place = known_before_; place < functions_.size(); ++place)
      functions_[place].certain_from = memory_->now();
  }

  bool is_too_much() const {
    const MemoryShare& share = *claim_.share();
    return claim_.bytes() > kAlwaysAllowed && (share.room() == 0 || claim_.bytes() > share.limit() / 3 * 2);
  }

 private:
  /// Enough for the code of a few stacks, so that a full share does not have every sample read anew.
  static constexpr size_t kAlwaysAllowed = size_t{256} << 10;

  MemoryClaim claim_;
  std::deque<SourceFunction> functions_;
  ProcessMemory* memory_ = nullptr;
  size_t known_before_ = 0;
  absl::flat_hash_set<uint64_t> regions_;
  size_t counted_regions_ = 0;
};

/// A walker whose `Knowledge` only grows, and is begun afresh when it has grown too much. That is made of a
/// `Build` and a `WalkerMemory`, and has the `walk` and an `unknown` function.
template <class Knowledge, class Build>
class RememberingWalker final : public FrameWalker {
 public:
  RememberingWalker(const Build& build, std::shared_ptr<MemoryShare> share)
      : build_(build), share_(std::move(share)) {}

  void walk(const WalkPosition& from, const StackCopy& stack, MonoTime time, ProcessMemory& memory,
            RuntimeStretch& out) override {
    if (!state_ || (!memory.is_closed() && state_->counted.is_too_much()))
      state_ = std::make_shared<State>(build_, share_);
    out.handover = {};
    out.frames.clear();
    if (!memory.is_recall()) out.owner = state_;
    // A program that replaces code at any pace then has at most about a thirtieth of its time unchecked.
    constexpr int kCalmPerTrust = 16;
    if (surprised_at_) memory.longest_trust = std::max(0ns, memory.now() - *surprised_at_) / kCalmPerTrust;
    const size_t surprises = memory.surprises;
    state_->counted.begin_walk(memory);
    state_->knowledge.walk(from, stack, memory, out);
    if (memory.surprises != surprises) {
      surprised_at_ = memory.now();
      state_->counted.doubt_new_functions();
    }
    if (time >= surprised_at_) return;
    for (RuntimeFrame& frame : out.frames) {
      if (frame.function != nullptr && time < frame.function->certain_from)
        frame = {state_->knowledge.unknown()};
    }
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
  std::optional<MonoTime> surprised_at_;
};

}  // namespace corescope
