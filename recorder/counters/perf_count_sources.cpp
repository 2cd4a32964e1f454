#include <unistd.h>

#include <map>

#include "formats/error.h"
#include "formats/text/scanning.h"
#include "recorder/counters/kernel_file.h"
#include "recorder/events/core_pmus.h"
#include "recorder/events/event_attributes.h"
#include "recorder/host/host_facts.h"

namespace corescope {
namespace {

/// Counts one event on each CPU.
class EventCounter {
 public:
  /// Counts are stored in multiples of `unit`.
  EventCounter(const CounterOptions& options, EventEncoding event, Metric metric, uint64_t unit)
      : options_(options),
        event_(std::move(event)),
        metric_(metric),
        unit_(unit),
        online_(options.paths),
        pmus_(read_core_pmus(options.paths)) {}

  void read(SourceTurn& turn) {
    for (const CpuId cpu : online_.read()) {
      if (!options_.has_cpu(cpu)) continue;
      Cpu& state = cpus_[cpu];
      if (!state.file) state = {open(cpu)};
      turn.reading.add({metric_, cpu, metric_ == Metric::event_count ? event_.name : ""}, grown(state));
    }
  }

 private:
  struct Cpu {
    File file;
    Growth count, enabled, running;
  };

  File open(CpuId cpu) const {
    const auto event = encoding_on(cpu, event_, pmus_);
    if (!event) return {};
    perf_event_attr attr{.type = event->type, .size = sizeof attr, .config = event->config};
    attr.config1 = event->config1;
    attr.config2 = event->config2;
    attr.exclude_user = event->exclude_user;
    attr.exclude_kernel = event->exclude_kernel;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    File file = open_perf_event(attr, -1, cpu);
    if (file || errno == ENODEV) return file;
    throw Error("cannot count {}: {}", event_.name,
                errno == ENOENT ? "this machine has no such counter" : errno_text(errno));
  }

  std::optional<uint64_t> grown(Cpu& state) const {
    std::array<uint64_t, 3> values{};
    if (!state.file || ::read(state.file.descriptor(), values.data(), sizeof values) != sizeof values)
      return std::nullopt;
    const auto count = state.count.to(values[0] / unit_);
    const auto enabled = state.enabled.to(values[1]);
    const auto running = state.running.to(values[2]);
    // Its CPU has been offline, which kills an event for good.
    if (enabled == 0U) state.file = {};
    if (!count || !enabled || running.value_or(0) == 0) return std::nullopt;
    // Events take turns where there are too few counters.
    return static_cast<uint64_t>(static_cast<double>(*count) * static_cast<double>(*enabled) /
                                 static_cast<double>(*running));
  }

  CounterOptions options_;
  EventEncoding event_;
  Metric metric_;
  uint64_t unit_;
  OnlineCpus online_;
  std::vector<CorePmu> pmus_;
  std::map<CpuId, Cpu> cpus_;
};

}  // namespace

CounterSource event_source(const CounterOptions& options, const std::string& event) {
  return source_of<EventCounter>(options, encode_event(event), Metric::event_count, uint64_t{1});
}

CounterSource msr_source(const CounterOptions& options) {
  const std::string pmu = options.paths.sys + "/bus/event_source/devices/msr/";
  // Each reading interrupts the CPU, so one that is isolated has to be asked for by its number.
  CounterOptions allowed = options;
  if (options.cpus.empty())
    std::ranges::set_difference(present_cpus(options.paths), isolated_cpus(options.paths),
                                std::back_inserter(allowed.cpus));
  std::vector<CounterSource> counters;
  for (const auto& [name, metric] :
       {std::pair{"aperf", Metric::aperf}, {"mperf", Metric::mperf}, {"tsc", Metric::tsc}}) {
    KernelFile description(pmu + "events/" + name);
    std::string_view text = trimmed(description.read());
    take_until(text, 'x');
    const auto config = parse_number<uint64_t>(text, 16);
    if (!config) description.malformed();
    const EventEncoding event{name, static_cast<uint32_t>(KernelFile(pmu + "type").read_number()), *config};
    counters.push_back(source_of<EventCounter>(allowed, event, metric, uint64_t{1'000'000}));
  }
  return [counters](SourceTurn& turn) {
    for (const CounterSource& counter : counters) counter(turn);
  };
}

}  // namespace corescope
