#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "formats/error.h"
#include "recorder/control/stop_conditions.h"
#include "recorder/counters/counter_source.h"
#include "recorder/events/event_attributes.h"
#include "recorder/pipeline/segment_stream.h"
#include "recorder/storage/retention.h"
#include "recorder/tracing/trace_thread.h"

namespace corescope {

struct RecordOptions {
  std::string folder;
  std::vector<std::string> events = {"cpu-clock"};
  SamplingPlan plan;
  bool uses_bpf = true;       ///< If the host allows it.
  bool records_waits = true;  ///< If there is BPF.
  std::vector<CpuId> cpus;    ///< Ascending; all if empty.
  std::vector<Pid> pids;
  std::vector<std::string> command;
  bool whole_machine = false;  ///< Even with `pids` or a command, which then only say when to stop.
  std::optional<Nanos> duration;
  RotationPolicy rotation;
  RetentionPolicy retention;
  double max_overhead_percent = 2;     ///< 0 for no limit.
  std::optional<uint64_t> max_memory;  ///< Without it, `default_memory`.
  StopConditions stop_conditions;
  std::vector<CpuId> run_on;   ///< Any if empty.
  bool reads_counters = true;  ///< And the kernel's log.
  std::vector<std::string> counted_events;
  CostlyFiles costly_files;
  TraceOptions tracing;
  std::map<std::string, std::string> facts;  ///< Further ones, for every segment.
};

struct RecordResult {
  StreamCounts counts;
  Nanos length{};
  bool was_interrupted = false;  ///< By a signal or a request to stop.
  uint64_t unwritten_bytes = 0;
  int command_status = 0;
  std::optional<TraceCost> tracing;
};

/// What the recorder has to say while it runs. Each may be called on any thread.
struct RecordListener {
  WarningSink warn;
  WarningSink started;
  /// May be empty, and must not block. It is as `FolderWriter` calls it, and so first when the folder is
  /// ours.
  std::function<void(uint64_t sequence)> finished_segment;
};

/// Records until the duration, the command or the processes end, or SIGINT, SIGTERM or SIGHUP arrives.
/// Changes this process's limits, affinity and priority. If it fails, it lets the command run to its end
/// first.
RecordResult record(const RecordOptions& options, const RecordListener& listener);

/// The same for a program that goes on afterwards: into `store` and not the folder, until the duration ends
/// or `stop` is requested. It leaves signals alone.
RecordResult record_into(SegmentStore& store, const RecordOptions& options, const RecordListener& listener,
                         const std::stop_token& stop);

}  // namespace corescope
