#include "analysis/spikes/spike_table.h"

#include <fmt/format.h>

#include <set>

#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {

Table spike_table(std::span<const Spike* const> spikes) {
  Table table{{{"start", "start", 3},
               {"length", "length"},
               {"cpus", "CPU"},
               {"pattern", "pattern"},
               {"kind", "kind"},
               {"shares", "how much"},
               {"process", "process"},
               {"function", "function"}}};
  for (const Spike* last = nullptr; const Spike* const entry : spikes) {
    const Spike& spike = *entry;
    const bool is_related = last != nullptr && spike.incident && spike.incident == last->incident;
    last = entry;
    const auto known = [](const std::string& name) {
      return name.empty() ? TableValue() : TableValue(shortened(name, 70));
    };
    table.rows.push_back(
        {spike.span.start, format_duration(spike.span.length()), shortened(format_cpu_list(spike.cpus), 16),
         fmt::format("{}{}", is_related ? "+ " : "", kSpikePatternNames[index_of(spike.pattern)]),
         std::string(spike.reason != WaitReason::unknown ? kWaitReasonNames[index_of(spike.reason)]
                                                         : spike.kind_name()),
         spike.describe_shares(), known(spike.process), known(spike.function)});
  }
  return table;
}

std::vector<CpuId> cpus_of(const SpikeReport& report, const SpikeGroup& group) {
  std::set<CpuId> cpus;
  for (const size_t member : group.members)
    cpus.insert(report.spikes[member].cpus.begin(), report.spikes[member].cpus.end());
  return {cpus.begin(), cpus.end()};
}

std::string describe_group(const SpikeReport& report, const SpikeGroup& group) {
  const Spike& first = report.spikes[group.members.front()];
  const bool is_named = first.pattern != SpikePattern::stall && !first.process.empty();
  return fmt::format(
      "{} times, {}: {}{} on {}", group.members.size(),
      group.period ? "every " + format_duration(*group.period) : "irregularly",
      kSpikePatternNames[index_of(first.pattern)],
      is_named ? fmt::format(" of {}{}", first.process,
                             first.is_in_queue()
                                 ? " waiting for a CPU"
                                 : (group.function.empty() ? "" : " in " + shortened(group.function, 70)))
               : "",
      describe_cpus(cpus_of(report, group)));
}

}  // namespace corescope
