// The text of `perf script --header -F +pid`. Times are those of the timeline, so FlameScope's columns are
// the seconds of the wall clock.

#include <fmt/format.h>

#include <ranges>

#include "formats/export/exporter.h"
#include "formats/text/printable.h"
#include "formats/text/time_style.h"

namespace corescope {
namespace {

class PerfScriptExporter final : public Exporter {
 public:
  PerfScriptExporter(const ExportContext& context, OutputFile& out) : context_(context), out_(out) {
    for (const auto& [label, key] :
         {std::pair{"hostname", "hostname"}, {"os release", "kernel"}, {"arch", "architecture"}}) {
      if (!context.header.fact(key).empty())
        out_.write(fmt::format("# {} : {}\n", label, printable(context.header.fact(key))));
    }
    if (context.header.has_wall_clock) {
      const TimeStyle utc{absl::UTCTimeZone(), true};
      out_.write(fmt::format("# reference time: {0} {1} = {2} (TOD) = {2} (realtime)\n",
                             utc.date(context.span.start), utc.time_of_day(context.span.start, 6),
                             seconds(context.span.start)));
    }
    if (!context.losses.empty()) out_.write("# " + context.losses + "\n");
    for (const std::string& sentence : context.degraded) out_.write("# " + sentence + "\n");
  }

  void add(const ExportSample& sample) override {
    const ExportThread& thread = context_.threads[sample.thread];
    out_.write(fmt::format("{} {:5}/{:<5} {}{}: {:10} {}: \n", thread.comm, thread.pid, thread.tid,
                           sample.cpu == kUnknownCpu ? "" : fmt::format("[{:03}] ", index_of(sample.cpu)),
                           seconds(sample.time), sample.value.weight,
                           sample.is_wait() ? kWaitEventName : context_.event.name));
    while (lines_.size() < context_.frames.size()) lines_.push_back(line_of(context_.frames[lines_.size()]));
    const std::vector<uint32_t> stack = context_.stacks.path_to(sample.stack);
    for (const uint32_t frame : stack | std::views::reverse) out_.write(lines_[frame]);
    out_.write("\n");
  }

  void finish() override {}

 private:
  static std::string seconds(WallTime time) {
    const int64_t microseconds = time.time_since_epoch() / 1us;
    return fmt::format("{}.{:06}", microseconds / 1'000'000, microseconds % 1'000'000);
  }

  static std::string line_of(const ExportFrame& frame) {
    std::string_view file = frame.name.module.empty() ? std::string_view("[unknown]") : frame.name.module;
    if (file == "[kernel]") file = "[kernel.kallsyms]";
    if (frame.name.role == FrameRole::inlined) file = "inlined";
    return fmt::format("\t{:16x} {} ({})\n", frame.address, frame.name.text, file);
  }

  const ExportContext& context_;
  OutputFile& out_;
  std::vector<std::string> lines_;
};

}  // namespace

std::unique_ptr<Exporter> perf_script_exporter(const ExportContext& context, OutputFile& out) {
  return std::make_unique<PerfScriptExporter>(context, out);
}

}  // namespace corescope
