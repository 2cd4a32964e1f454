#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "formats/bytes/file.h"
#include "formats/error.h"
#include "formats/perf/record_decoder.h"
#include "recorder/events/core_pmus.h"
#include "recorder/events/event_attributes.h"
#include "recorder/events/ring.h"

namespace corescope {

struct SamplerOptions {
  std::vector<EventEncoding> events;
  SamplingPlan plan;
  /// The CPUs to sample; all if empty. The others still report mappings, which their processes take along.
  std::vector<CpuId> cpus;
  /// The threads to follow, with all that they start; the whole machine if empty.
  std::vector<Pid> threads;
  /// The one thread is a command that has yet to exec, and sampling begins when it does.
  bool start_on_exec = false;
};

/// The perf events of a recording: on each CPU a ring, and the events that write to it.
class Sampler {
 public:
  /// Opens every online CPU. Tasks and mappings are reported from now on; samples wait for `enable`.
  Sampler(SamplerOptions options, HostPaths paths, const WarningSink& warn);

  void enable(bool on);

  /// Replaces the sampling events. Rings, and the reports of tasks and mappings, go on undisturbed.
  void change_plan(const SamplingPlan& plan);

  /// Opens a CPU that is new, or whose events have died. False if it is offline.
  bool open_cpu(CpuId cpu);

  /// Taking a CPU offline kills its events for good, and nothing says so but that their time stands still.
  /// True if it has since the last call. Interrupts the CPU.
  bool has_died(CpuId cpu);

  /// Keeps the set of followed threads current, for events that are opened later.
  void follow_tasks(std::span<const PerfRecord> records);

  std::vector<CpuId> open_cpus() const;
  bool samples(CpuId cpu) const;
  const std::shared_ptr<Ring>& ring(CpuId cpu) const { return cpus_.at(cpu).ring; }
  int ring_descriptor(CpuId cpu) const { return cpus_.at(cpu).owner.file.descriptor(); }

  const RecordDecoder& decoder() const { return decoder_; }
  const SamplingPlan& plan() const { return options_.plan; }
  const std::vector<EventEncoding>& events() const { return options_.events; }
  bool whole_machine() const { return options_.threads.empty(); }
  bool samples_kernel() const { return support_.kernel_samples; }
  Nanos drain_interval() const {
    return drain_interval_for(options_.plan, options_.events.size(), ring_bytes_);
  }

 private:
  struct Event {
    File file;
    uint64_t id = 0;
  };
  struct Cpu {
    Event owner;
    std::shared_ptr<Ring> ring;
    std::vector<Event> side_band;
    std::vector<Event> sampling;
    uint64_t time_running = 0;
  };

  void probe_support(CpuId cpu, const WarningSink& warn);
  /// False if memory for the rings is refused.
  bool open_all(std::span<const CpuId> online);
  Event open_event(perf_event_attr attr, Pid thread, CpuId cpu, EventId event, std::string_view name);
  void open_for_threads(perf_event_attr attr, CpuId cpu, const Cpu& state, EventId event,
                        std::vector<Event>& out);
  std::vector<Event> open_sampling(CpuId cpu, const Cpu& state);
  void retire(std::vector<Event>& events);
  [[noreturn]] void refuse(int code, std::string_view name) const;

  SamplerOptions options_;
  HostPaths paths_;
  std::vector<CorePmu> core_pmus_;
  KernelSupport support_;
  absl::flat_hash_set<Pid> threads_;
  size_t ring_bytes_ = 0;
  bool enabled_ = false;
  RecordDecoder decoder_;
  /// The ids of closed events, whose last records may still be in a ring.
  std::vector<uint64_t> retired_;
  std::map<CpuId, Cpu> cpus_;
};

}  // namespace corescope
