#pragma once

#include "analysis/spikes/spikes.h"

namespace corescope {

/// Knows a spike again in a later search, in which it may be longer, on more CPUs and of another pattern.
class SpikeLedger {
 public:
  /// `slack` is how far apart two spikes of one program may be, and still be the same.
  explicit SpikeLedger(Nanos slack) : slack_(slack) {}

  void add(const Spike& spike);
  /// If it is known: how long it was when it was added. Its entry then grows to hold it.
  std::optional<Nanos> recognise(const Spike& spike);

  void forget_before(WallTime time);
  /// For when the clock is stepped.
  void shift(Nanos by);

 private:
  struct Entry {
    WallInterval span;
    Nanos first_length{};
    Pid pid = -1;
    std::string program;
  };

  bool is_near(const Entry& entry, const Spike& spike) const;

  Nanos slack_;
  std::vector<Entry> entries_;
};

}  // namespace corescope
