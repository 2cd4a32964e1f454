#include "analysis/spikes/spike_table.h"

#include <fmt/format.h>

#include <set>

#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {

Table spike_table(const SpikeReport& report, size_t count) {
  Table table{{{"start", "start", 3},
               {"length", "length"},
               {"cpus", "CPU"},
               {"pattern", "pattern"},
               {"kind", "kind"},
               {"shares", "how much"},
               {"process", "process"},
               {"function", "function"}}};
  for (const Spike& spike : std::span(report.spikes).first(std::min(count, report.spikes.size()))) {
    const auto known = [](const std::string& name) {
      return name.empty() ? TableValue() : TableValue(shortened(name, 70));
    };
    table.rows.push_back(
        {spike.span.start, format_duration(spike.span.length()), shortened(format_cpu_list(spike.cpus), 16),
         std::string(kSpikePatternNames[index_of(spike.pattern)]), std::string(spike.kind_name()),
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
      is_named ? fmt::format(" of {} in {}", first.process, shortened(first.function, 70)) : "",
      describe_cpus(cpus_of(report, group)));
}

}  // namespace corescope
