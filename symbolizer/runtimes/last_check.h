#pragma once

#include "symbolizer/memory_share.h"
#include "symbolizer/runtimes/process_memory.h"

namespace corescope {

/// When something that a walker remembers was last compared with the process's memory.
class LastCheck {
 public:
  /// Code that a return address leads to is trusted this long. It would have to be freed and replaced in that
  /// time, by code that makes a call at the very same address.
  static constexpr Nanos kForCallers = 1s;
  /// Any address can be that of an instruction, so its code is checked in every look.
  static constexpr Nanos kForLeaf = 0s;

  explicit LastCheck(const ProcessMemory& memory) : time_(memory.now()) {}

  /// Calls `is_same` if the last check is older than `trust`. The last samples of a process that has exited
  /// go by a recent check.
  template <class IsSame>
  bool holds(const ProcessMemory& memory, Nanos trust, const IsSame& is_same) {
    if (memory.now() - time_ <= trust) return true;
    if (!is_same()) return memory.is_closed() && memory.now() - time_ <= 2 * kForCallers;
    time_ = memory.now();
    return true;
  }

 private:
  MonoTime time_;
};

/// Counts what a walker remembers.
class WalkerMemory {
 public:
  explicit WalkerMemory(MemoryClaim claim) : claim_(std::move(claim)) {}

  void add(size_t bytes) { claim_.resize(claim_.bytes() + bytes); }

  /// True if it has to forget everything, and is then counted as empty. Call it between walks.
  bool must_forget() {
    // Enough for the code of a few stacks, so that a full share does not have every sample read anew.
    constexpr size_t kAlwaysAllowed = size_t{128} << 10;
    const MemoryShare& share = *claim_.share();
    const bool is_over =
        claim_.bytes() > kAlwaysAllowed && (share.room() == 0 || claim_.bytes() > share.limit() / 3 * 2);
    if (is_over) claim_.resize(0);
    return is_over;
  }

 private:
  MemoryClaim claim_;
};

}  // namespace corescope
