#include "formats/model/busy_rates.h"

#include <fmt/format.h>

#include <cmath>

#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

std::string busy_rate_key(const EventInfo& event) { return "busy_rate " + event.name; }

}  // namespace

void store_busy_rates(SegmentHeader& header) {
  for (const EventInfo& event : header.events) {
    std::map<uint64_t, std::vector<CpuId>> cpus_by_rate;
    for (const auto& [cpu, rate] : event.busy_rates) cpus_by_rate[rate].push_back(cpu);
    std::string text;
    for (const auto& [rate, cpus] : cpus_by_rate)
      text += fmt::format("{}{}:{}", text.empty() ? "" : " ", format_cpu_list(cpus), rate);
    if (!text.empty()) header.facts[busy_rate_key(event)] = text;
  }
}

void load_busy_rates(SegmentHeader& header) {
  // A few bytes can name thousands of CPUs. Real headers stay far below this.
  constexpr size_t kMostRates = size_t{1} << 18;
  size_t rates = 0;
  for (EventInfo& event : header.events) {
    const auto fact = header.facts.find(busy_rate_key(event));
    if (fact == header.facts.end()) continue;
    for (std::string_view rest = fact->second; !rest.empty() && rates < kMostRates; ++rates) {
      std::string_view entry = take_word(rest);
      const auto cpus = parse_cpu_list(take_until(entry, ':'));
      const uint64_t rate = parse_number<uint64_t>(entry).value_or(0);
      if (!cpus || rate == 0) return;
      for (const CpuId cpu : *cpus) event.busy_rates[cpu] = rate;
      rates += cpus->size();
    }
  }
}

double busy_weight(const EventInfo& event, CpuId cpu) {
  const auto rate = event.busy_rates.find(cpu);
  return rate == event.busy_rates.end() ? 0 : static_cast<double>(rate->second) * to_seconds(event.period);
}

double mean_busy_rate(const EventInfo& event, std::span<const CpuId> cpus) {
  double sum = 0;
  double count = 0;
  for (const auto& [cpu, rate] : event.busy_rates) {
    if (!cpus.empty() && !std::ranges::binary_search(cpus, cpu)) continue;
    sum += static_cast<double>(rate);
    count += 1;
  }
  return count > 0 ? sum / count : 0;
}

std::span<const Sample> TickResampler::ticks_of(const Track& track, const EventInfo& event) {
  const double full = busy_weight(event, track.cpu);
  if (full == 0) return track.samples;
  // The work must follow the number of samples, whatever their weights.
  constexpr double kMostTicksOfOne = 16;
  ticks_.clear();
  for (const Sample& sample : track.samples) {
    if (sample.kind == SampleKind::idle) continue;
    owed_ = std::min(owed_ + (static_cast<double>(sample.weight) / full), kMostTicksOfOne);
    // A sample stands for the time before it.
    for (int64_t left = std::llround(owed_); left > 0; --left, owed_ -= 1) {
      const MonoTime time = sample.time - (left - 1) * event.period;
      if (time < last_tick_) continue;
      ticks_.emplace_back(sample).time = last_tick_ = time;
    }
  }
  return ticks_;
}

}  // namespace corescope
