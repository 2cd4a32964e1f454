#pragma once

#include <linux/perf_event.h>

#include "formats/bytes/byte_reader.h"
#include "formats/bytes/file.h"
#include "recorder/events/ring.h"
#include "recorder/tracing/probes.h"

namespace corescope {

/// The perf events of tracepoints, in rings of their own, so that a storm of them costs no samples.
class TraceRings {
 public:
  explicit TraceRings(HostPaths paths) : paths_(std::move(paths)) {}

  /// Both throw, having added nothing, if the kernel refuses.
  void add(std::vector<Probe> probes);
  /// Where there is no tracefs. These show no wakeups, so only a task that was preempted is seen to wait.
  void add_switch_records(const std::vector<CpuId>& cpus);

  void enable();

  /// All from before `until`, which must have been read before this call, in time order.
  std::vector<TraceEvent> read(MonoTime until);

  /// Each is readable when its ring is half full.
  std::vector<int> descriptors() const;

 private:
  struct Cpu {
    File owner;
    std::shared_ptr<Ring> ring;
    MonoTime heard;
  };

  File open(perf_event_attr attr, CpuId cpu, const std::string& filter);
  /// False for a record that is no event.
  bool decode(std::string_view record, TraceEvent& out);
  bool decode_task_record(const perf_event_header& header, ByteReader in, TraceEvent& out);
  TracedTask task(Pid tid);

  HostPaths paths_;
  std::map<CpuId, Cpu> cpus_;
  std::vector<File> events_;
  std::map<uint64_t, Probe> probes_;
  absl::flat_hash_map<Pid, std::string> comms_;
};

}  // namespace corescope
