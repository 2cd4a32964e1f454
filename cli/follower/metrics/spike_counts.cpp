#include "cli/follower/metrics/spike_counts.h"

#include "answers/json/values.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

/// Longer than the kernel lets a process's name be.
constexpr std::string_view kOtherProcesses = "[other processes]";
/// In a full table, a series that has had no spike for so long makes room.
constexpr Nanos kSeriesLife = 1h;

}  // namespace

void SpikeCounts::add_to(Table& table, const Spike& spike) {
  // What a stall finds running is chance.
  Table::key_type key{spike.pattern, spike.pattern == SpikePattern::stall ? "" : printable(spike.process)};
  const auto is_named = [](const Table::value_type& entry) { return entry.first.second != kOtherProcesses; };
  const auto is_full = [&] {
    return static_cast<size_t>(std::ranges::count_if(table, is_named)) >= kMostSpikeSeries;
  };
  if (!table.contains(key) && is_full()) {
    std::erase_if(table, [&](const Table::value_type& entry) {
      return is_named(entry) && entry.second.latest < spike.span.start - kSeriesLife;
    });
    if (is_full()) {
      key.second = kOtherProcesses;
      ++overflows_;
    }
  }
  Series& series = table[key];
  ++series.count;
  series.latest = std::max(series.latest, spike.span.start);
}

void SpikeCounts::add_notable(const Spike& spike) {
  ++incidents_;
  add_to(notable_, spike);
}

void SpikeCounts::write(MetricsText& out) const {
  const auto add_each = [&out](const Table& table, const auto& value_of) {
    for (const auto& [key, series] : table)
      out.add(value_of(series),
              {{"pattern", kSpikePatternNames[index_of(key.first)]}, {"process", key.second}});
  };
  const auto count = [](const Series& series) { return static_cast<double>(series.count); };
  out.counter("spikes", "Spikes, everyday ones included.");
  add_each(all_, count);
  out.counter("notable_spikes", "Notable incidents, by the spike that caused each.");
  add_each(notable_, count);
  out.gauge("last_notable_spike_timestamp_seconds", "When the latest of those began.");
  add_each(notable_, [](const Series& series) { return unix_seconds(series.latest); });
  out.counter("incidents", "Notable incidents of all processes.").add(static_cast<double>(incidents_));
  out.counter("spike_series_overflows",
              "Times that a spike was counted under [other processes], for lack of series.")
      .add(static_cast<double>(overflows_));
}

}  // namespace corescope
