// The Trace Event JSON that Perfetto opens: a track for each CPU, on which consecutive samples join into
// slices of the thread that ran and of its stack. Each thread that waited has a track of its waits.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>

#include "formats/export/exporter.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

class TraceExporter final : public Exporter {
 public:
  TraceExporter(const ExportContext& context, OutputFile& out) : context_(context), out_(out) {
    const nlohmann::json about = {
        {"start", fmt::format("{:.6f}", to_seconds(context.span.start.time_since_epoch()))},
        {"losses", context.losses},
        {"degraded", context.degraded}};
    out_.write(fmt::format(R"({{"otherData":{},"traceEvents":[)"
                           "\n"
                           R"({{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})",
                           about.dump(), nlohmann::json(context.title).dump()));
    for (const CpuId cpu : context.cpus) {
      if (cpu != kUnknownCpu) name_track(index_of(cpu) + 1, cpu_label(cpu));
    }
  }

  void add(const ExportSample& sample) override {
    if (sample.is_wait()) {
      add_wait(sample);
      return;
    }
    const ExportThread& thread = context_.threads[sample.thread];
    // Without a CPU, only a thread's samples are known not to overlap.
    const size_t id = 1 + (sample.cpu == kUnknownCpu ? kMaxCpus + sample.thread : index_of(sample.cpu));
    const auto [entry, added] = tracks_.try_emplace(id);
    if (added && sample.cpu == kUnknownCpu) name_track(id, thread.comm);
    Lane& lane = entry->second;

    const std::vector<uint32_t> stack = context_.stacks.path_to(sample.stack);
    // Readers disagree on the order of a slice of no length.
    const WallTime time = std::max(sample.time, lane.last_sample + 1us);
    const bool follows = time - lane.last_sample <= lane.length * 3 / 2;
    size_t shared = 0;
    if (follows && lane.depth != 0 && lane.thread == sample.thread) {
      const auto name = [this](uint32_t frame) -> const std::string& {
        return context_.frames[frame].name.text;
      };
      shared = 1 + static_cast<size_t>(
                       std::ranges::mismatch(stack, context_.stacks.path_to(lane.stack), {}, name, name).in1 -
                       stack.begin());
    }
    close(id, lane, shared, follows ? time : lane.last_sample + lane.length);
    if (shared == 0)
      begin(id, time, "thread",
            thread.tid < 0 ? thread.comm : fmt::format("{} [{}]", thread.comm, thread.tid));
    for (size_t depth = std::max<size_t>(shared, 1) - 1; depth < stack.size(); ++depth) {
      const FlameName& name = context_.frames[stack[depth]].name;
      begin(id, time, name.role == FrameRole::kernel ? "kernel" : "user", name.text);
    }
    const Nanos length = context_.event.is_clock
                             ? Nanos(std::min<uint64_t>(sample.value.weight, 60'000'000'000))
                             : context_.event.period;
    lane = {sample.thread, sample.stack, stack.size() + 1, time, length < 1us ? 100us : length};
  }

  void finish() override {
    for (auto& [id, lane] : tracks_) close(id, lane, 0, lane.last_sample + lane.length);
    out_.write("\n]}\n");
  }

 private:
  struct Lane {
    uint32_t thread = 0;
    uint32_t stack = 0;
    size_t depth = 0;
    WallTime last_sample;
    Nanos length{};
  };

  void add_wait(const ExportSample& wait) {
    if (wait.length < 1us) return;
    const ExportThread& thread = context_.threads[wait.thread];
    const size_t id = (size_t{1} << 24) + wait.thread;
    const auto [entry, added] = tracks_.try_emplace(id);
    if (added) name_track(id, fmt::format("{} [{}] waiting", thread.comm, thread.tid));
    Lane& lane = entry->second;
    const WallTime start = std::max(wait.time, lane.last_sample);
    begin(id, start, "wait", std::string(wait.reason));
    const std::vector<uint32_t> stack = context_.stacks.path_to(wait.stack);
    for (const uint32_t frame : stack) {
      const FlameName& name = context_.frames[frame].name;
      begin(id, start, name.role == FrameRole::kernel ? "kernel" : "user", name.text);
    }
    lane = {.depth = stack.size() + 1, .last_sample = std::max(wait.time + wait.length, start + 1us)};
    close(id, lane, 0, lane.last_sample);
  }

  /// From the start of the selection: readers hold these in a double, and convert them to nanoseconds.
  int64_t microseconds(WallTime time) const { return (time - context_.span.start) / 1us; }

  void name_track(size_t id, const std::string& name) {
    out_.write(
        fmt::format(",\n"
                    R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
                    id, nlohmann::json(name).dump()));
  }

  void begin(size_t id, WallTime time, std::string_view category, const std::string& name) {
    out_.write(
        fmt::format(",\n"
                    R"({{"ph":"B","pid":1,"tid":{},"ts":{},"cat":"{}","name":{}}})",
                    id, microseconds(time), category, nlohmann::json(name).dump()));
  }

  void close(size_t id, Lane& lane, size_t depth, WallTime time) {
    for (; lane.depth > depth; --lane.depth)
      out_.write(
          fmt::format(",\n"
                      R"({{"ph":"E","pid":1,"tid":{},"ts":{}}})",
                      id, microseconds(time)));
  }

  const ExportContext& context_;
  OutputFile& out_;
  std::map<size_t, Lane> tracks_;
};

}  // namespace

std::unique_ptr<Exporter> trace_exporter(const ExportContext& context, OutputFile& out) {
  return std::make_unique<TraceExporter>(context, out);
}

}  // namespace corescope
