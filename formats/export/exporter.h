#pragma once

#include <memory>
#include <optional>

#include "formats/bytes/output_file.h"
#include "formats/model/dictionary.h"
#include "formats/model/flame_tree.h"
#include "formats/model/samples.h"
#include "formats/model/segment_header.h"
#include "formats/model/stack_paths.h"

namespace corescope {

// All text here is printable.

struct ExportFrame {
  FlameName name;
  uint64_t address = 0;
  std::string build_id;  ///< In hexadecimal.
  std::string file;      ///< Empty if unknown.
  uint32_t line = 0;
};

struct ExportThread {
  Pid pid = -1;
  Pid tid = -1;
  std::string comm;  ///< A stand-in such as "[pid 12]", unless `has_comm`.
  std::string cgroup;
  std::string process;  ///< Empty if unknown, as is the cgroup.
  bool has_comm = false;
};

struct ExportGap {
  CpuId cpu{};
  GapReason reason = GapReason::ring_full;
  WallInterval span;
};

struct ExportCounter {
  std::string name;  ///< With its unit.
  std::vector<std::pair<WallTime, double>> values;
};

/// What is exported. The tables grow as samples are added.
struct ExportContext {
  std::string title;
  SegmentHeader header;
  EventInfo event;
  WallInterval span;
  std::vector<CpuId> cpus;
  std::string losses;                 ///< In words; empty if there are none.
  std::vector<std::string> degraded;  ///< A sentence for the pauses, and one for each cause of degradation.

  bool has_samples = true;
  bool has_waits = false;

  std::vector<ExportFrame> frames;
  StackPaths stacks;
  std::vector<ExportThread> threads;

  // Only an exporter that shows surroundings gets these, before its first sample. Each is in time order.
  std::vector<ExportGap> gaps;
  std::vector<ExportCounter> counters;
  std::vector<std::pair<WallTime, std::string>> marks;
};

struct ExportWaker {
  uint32_t thread = 0;  ///< Its tid is 0 for an interrupt or a timer.
  uint32_t stack = 0;
};

struct ExportSample {
  WallTime time;
  CpuId cpu{};
  FlameValue value;
  uint32_t thread = 0;
  uint32_t stack = 0;
  SampleKind kind = SampleKind::user;
  /// Only of a wait, whose `time` is its start: why it waited, and for how long. Its weight may be more.
  std::string_view reason;
  Nanos length{};
  bool is_in_queue = false;  ///< It could have run all that time.
  Nanos queued{};            ///< Otherwise, the last part of the length in which it could.
  std::optional<ExportWaker> waker;

  bool is_wait() const { return !reason.empty(); }
};

/// The event of a wait, under perf's name for it.
inline constexpr std::string_view kWaitEventName = "offcpu-time";

/// Writes another tool's format.
class Exporter {
 public:
  virtual ~Exporter() = default;
  /// In time order.
  virtual void add(const ExportSample& sample) = 0;
  virtual void finish() = 0;

  /// Whether the format has a time axis, on which it matters what happened beside the selected samples.
  virtual bool shows_surroundings() const { return false; }
  /// Then this takes the other samples of the selected CPUs, in the same order and without their stacks.
  virtual void pass_over(const ExportSample& /*sample*/) {}
};

/// Both arguments must outlive the result.
using ExporterMaker = std::unique_ptr<Exporter> (*)(const ExportContext& context, OutputFile& out);

std::unique_ptr<Exporter> pprof_exporter(const ExportContext& context, OutputFile& out);
std::unique_ptr<Exporter> speedscope_exporter(const ExportContext& context, OutputFile& out);
std::unique_ptr<Exporter> trace_exporter(const ExportContext& context, OutputFile& out);
std::unique_ptr<Exporter> perf_script_exporter(const ExportContext& context, OutputFile& out);
std::unique_ptr<Exporter> csv_exporter(const ExportContext& context, OutputFile& out);
std::unique_ptr<Exporter> json_lines_exporter(const ExportContext& context, OutputFile& out);

}  // namespace corescope
