#include "cli/follower/spike_ledger.h"

#include "analysis/spikes/programs.h"

namespace corescope {
namespace {

/// What stays the same while the thread that did most of a spike changes.
std::string lasting_name_of(const Spike& spike) {
  if (spike.pattern == SpikePattern::stall) return "stall";
  if (spike.kind == SampleKind::softirq) return "softirq";
  if (spike.mechanism == Mechanism::short_processes) return "short processes\n" + spike.cgroup;
  if (spike.traits.is_one_process) return fmt::format("pid\n{}", spike.pid);
  return fmt::format("program\n{}\n{}", without_digits(spike.process), spike.cgroup);
}

}  // namespace

bool SpikeLedger::is_near(const Entry& entry, const Spike& spike) const {
  return spike.span.overlaps({entry.span.start - slack_, entry.span.end + slack_});
}

void SpikeLedger::add(const Spike& spike) {
  entries_.push_back({spike.span, spike.span.length(), spike.pattern == SpikePattern::stall ? -1 : spike.pid,
                      lasting_name_of(spike)});
}

std::optional<Nanos> SpikeLedger::recognise(const Spike& spike) {
  const std::string program = lasting_name_of(spike);
  std::optional<Nanos> longest;
  for (Entry& entry : entries_) {
    if (!is_near(entry, spike) || (entry.program != program && (entry.pid <= 0 || entry.pid != spike.pid)))
      continue;
    entry.span = entry.span.joined_with(spike.span);
    longest = std::max(longest.value_or(0ns), entry.first_length);
  }
  return longest;
}

void SpikeLedger::forget_before(WallTime time) {
  std::erase_if(entries_, [time](const Entry& entry) { return entry.span.end < time; });
}

void SpikeLedger::shift(Nanos by) {
  for (Entry& entry : entries_) entry.span = {entry.span.start + by, entry.span.end + by};
}

}  // namespace corescope
