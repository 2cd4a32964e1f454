#include "analysis/spikes/spike_key.h"

#include "analysis/spikes/programs.h"
#include "formats/model/stack_key.h"

namespace corescope {

std::vector<FlameName> spike_frames(const Spike& spike) {
  if (spike.pattern == SpikePattern::stall || spike.stack.empty()) return {};
  // A softirq runs on the stack of whichever thread it interrupts.
  const bool has_process = spike.kind != SampleKind::softirq || spike.is_waiting();
  std::vector<FlameName> frames{{has_process ? without_digits(spike.process) : "", "", FrameRole::thread}};
  for (const std::string& frame : spike.stack) frames.push_back({frame, "", FrameRole::user});
  return frames;
}

std::optional<uint64_t> spike_key(const Spike& spike) {
  std::vector<uint64_t> keys;
  for (const FlameName& frame : spike_frames(spike)) {
    keys.push_back(name_key(frame.text, frame.role));
    if (keys.size() > 1 && frame.text == spike.function) break;
  }
  if (keys.empty()) return std::nullopt;
  if (spike.kind == SampleKind::softirq && !spike.is_waiting()) keys = {keys.front(), keys.back()};
  return stack_key(keys);
}

}  // namespace corescope
