#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/reading/inquiry.h"
#include "formats/model/flame_tree.h"

namespace corescope {

/// What turns the weight of a sample into time: empty if nothing does, and 0 if it is time already.
std::optional<Nanos> time_of_sample(const EventInfo& event);

using SumsByTask = absl::flat_hash_map<std::pair<ThreadId, StackId>, FlameValue>;

/// Adds up the busy samples of a segment's first event, as time. A pool's threads would each have a sum for
/// every stack, so one thread stands for all of its names.
class SampleSums {
 public:
  /// The samples of that event must tell time.
  SampleSums(const Inquiry& inquiry, const Segment& segment);

  void add(const Track& track);
  SumsByTask take() &&;

 private:
  struct Sum {
    ThreadId thread{};
    FlameValue value;
  };

  const EventInfo& event_;
  Nanos each_;
  std::vector<ThreadId> namesakes_;
  /// For the first thread that runs each stack. Most have no other, and a table is quicker than a map.
  std::vector<Sum> of_stack_;
  SumsByTask others_;
  std::vector<const Sample*> busy_;
};

}  // namespace corescope
