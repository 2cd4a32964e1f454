// A row for each sample, as CSV or as JSON Lines.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <span>

#include "formats/export/exporter.h"
#include "formats/text/table.h"

namespace corescope {
namespace {

enum class RowFormat : uint8_t { csv, json_lines };

constexpr auto kRowKeys =
    std::to_array<std::string_view>({"time", "cpu", "pid", "tid", "comm", "process", "cgroup", "kind",
                                     "event", "samples", "weight", "function", "module", "stack"});

class RowExporter final : public Exporter {
 public:
  RowExporter(const ExportContext& context, OutputFile& out, RowFormat format)
      : context_(context), out_(out), is_csv_(format == RowFormat::csv), event_(text(context.event.name)) {
    if (is_csv_) out_.write(fmt::format("{}\n", fmt::join(kRowKeys, ",")));
    for (const std::string_view kind : kSampleKindNames) kinds_.push_back(text(std::string(kind)));
  }

  void add(const ExportSample& sample) override {
    spell_new_names();
    const ExportThread& thread = context_.threads[sample.thread];
    const ThreadFields& names = threads_[sample.thread];
    const std::vector<uint32_t> stack = context_.stacks.path_to(sample.stack);
    const FrameFields& leaf = frames_[stack.back()];
    const int64_t microseconds = sample.time.time_since_epoch() / 1us;
    put(context_.header.has_times()
            ? fmt::format("{}.{:06}", microseconds / 1'000'000, microseconds % 1'000'000)
            : unknown());
    put(sample.cpu == kUnknownCpu ? unknown() : std::to_string(index_of(sample.cpu)));
    for (const Pid task : {thread.pid, thread.tid}) put(task < 0 ? unknown() : std::to_string(task));
    for (const std::string* field : {&names.comm, &names.process, &names.cgroup}) put(*field);
    put(sample.is_wait() ? text(std::string(sample.reason)) : kinds_[index_of(sample.kind)]);
    put(sample.is_wait() ? text(std::string(kWaitEventName)) : event_);
    for (const uint64_t number : {sample.value.samples, sample.value.weight}) put(std::to_string(number));
    put(leaf.function);
    put(leaf.module);
    put(stack_field(stack));
  }

  void finish() override {}

 private:
  // Names as they are written. Whole stacks are not kept so, since each would hold a copy of all its names.
  struct ThreadFields {
    std::string comm, process, cgroup;
  };
  struct FrameFields {
    std::string function, module, in_stack;
  };

  std::string unknown() const { return is_csv_ ? "" : "null"; }

  std::string text(const std::string& value) const {
    if (value.empty()) return unknown();
    return is_csv_ ? csv_text(value) : nlohmann::json(value).dump();
  }

  void spell_new_names() {
    for (const ExportThread& thread : std::span(context_.threads).subspan(threads_.size()))
      threads_.push_back(
          {text(thread.has_comm ? thread.comm : ""), text(thread.process), text(thread.cgroup)});
    for (const ExportFrame& frame : std::span(context_.frames).subspan(frames_.size())) {
      const FlameName& name = frame.name;
      std::string in_stack = is_csv_ ? name.text : text(name.text);
      if (is_csv_) std::ranges::replace(in_stack, ';', ':');
      frames_.push_back(
          {text(name.role == FrameRole::note ? "" : name.text), text(name.module), std::move(in_stack)});
    }
  }

  std::string stack_field(const std::vector<uint32_t>& stack) const {
    // A leaf that is no code stands in for a stack that is missing.
    if (context_.frames[stack.back()].name.role == FrameRole::note) return unknown();
    std::string joined;
    for (const uint32_t frame : stack) joined.append(frames_[frame].in_stack).push_back(is_csv_ ? ';' : ',');
    joined.pop_back();
    return is_csv_ ? csv_text(std::move(joined)) : "[" + joined + "]";
  }

  /// Writes the next column.
  void put(std::string_view field) {
    if (!is_csv_) {
      out_.write(column_ == 0 ? "{\"" : "\"");
      out_.write(kRowKeys[column_]);
      out_.write("\":");
    }
    out_.write(field);
    column_ = (column_ + 1) % kRowKeys.size();
    if (column_ == 0 && !is_csv_) out_.write("}");
    out_.write(column_ == 0 ? "\n" : ",");
  }

  const ExportContext& context_;
  OutputFile& out_;
  bool is_csv_;
  std::string event_;
  std::vector<std::string> kinds_;
  std::vector<ThreadFields> threads_;
  std::vector<FrameFields> frames_;
  size_t column_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> csv_exporter(const ExportContext& context, OutputFile& out) {
  return std::make_unique<RowExporter>(context, out, RowFormat::csv);
}

std::unique_ptr<Exporter> json_lines_exporter(const ExportContext& context, OutputFile& out) {
  return std::make_unique<RowExporter>(context, out, RowFormat::json_lines);
}

}  // namespace corescope
