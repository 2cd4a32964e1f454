#include <absl/container/flat_hash_map.h>
#include <re2/re2.h>

#include <cstring>
#include <span>

#include "formats/error.h"
#include "formats/text/scanning.h"
#include "recorder/counters/kernel_file.h"

namespace corescope {
namespace {

/// Reads /proc/interrupts or /proc/softirqs: a line for each source, and a column for each CPU.
class InterruptReader {
 public:
  InterruptReader(const CounterOptions& options, Metric metric, const std::string& name)
      : options_(options), metric_(metric), file_(options.paths.proc + name) {}

  void read(SourceTurn& turn) {
    std::string_view rest = file_.read();
    const bool same_cpus = read_heading(take_until(rest, '\n'));
    while (!rest.empty()) {
      std::string_view text = take_until(rest, '\n');
      const std::string label(trimmed(take_until(text, ':')));
      // These have one count for the whole machine.
      if (label == "ERR" || label == "MIS" || label == "Err" || label.empty()) continue;
      Line& line = lines_[label];
      if (line.text == text) continue;
      read_line(label, text, line, turn.reading);
      line.text = text;
    }
    if (same_cpus) {
      turn.reading.complete.set(index_of(metric_));
    } else {
      turn.reading.values.clear();
    }
  }

 private:
  struct Line {
    std::string text;
    std::vector<Growth> growth;
    std::string tail;
    std::string name;
  };

  /// False if the columns have changed.
  bool read_heading(std::string_view heading) {
    if (heading == heading_ && !cpus_.empty()) return true;
    heading_ = heading;
    cpus_.clear();
    lines_.clear();
    for (std::string_view word; !(word = take_word(heading)).empty();) {
      const auto number = word.starts_with("CPU") ? parse_number<uint32_t>(word.substr(3)) : std::nullopt;
      if (!number || *number >= index_of(kUnknownCpu)) file_.malformed();
      cpus_.push_back(id_at<CpuId>(*number));
    }
    if (cpus_.empty()) file_.malformed();
    return false;
  }

  void read_line(const std::string& label, std::string_view text, Line& line, Reading& reading) const {
    const bool is_new = line.growth.empty();
    const bool is_aligned = line.text.size() == text.size();
    line.growth.resize(cpus_.size());
    const size_t first_added = reading.values.size();
    constexpr size_t kColumnBytes = 11;
    std::string_view rest = text;
    for (size_t column = 0; column < cpus_.size(); ++column) {
      // Most of a large machine's cells never change, and comparing is much cheaper than parsing.
      const size_t at = text.size() - rest.size();
      if (is_aligned && at == column * kColumnBytes && rest.size() > kColumnBytes &&
          rest[kColumnBytes] == ' ' && rest[kColumnBytes - 1] != ' ' &&
          std::memcmp(&text[at], &line.text[at], kColumnBytes) == 0) {
        rest.remove_prefix(kColumnBytes);
        continue;
      }
      const uint64_t count = file_.take_number(rest);
      const auto grown = line.growth[column].to(count, Growth::Width::bits32);
      if (grown != 0U && (!is_new || count != 0) && options_.has_cpu(cpus_[column]))
        reading.add({metric_, cpus_[column], label}, grown);
    }
    if (line.tail != rest) {
      // Without the controller and the trigger, which stand before the names of a numbered line's handlers.
      static const RE2 before_name(
          R"(^.*(?:\d-[a-z]+|\b(?:Edge|Level)|-edge|-level|-fasteoi|-event|-ipi|-virq)\s+)");
      line.name = trimmed(line.tail = rest);
      RE2::Replace(&line.name, before_name, "");
    }
    for (CounterValue& value : std::span(reading.values).subspan(first_added))
      value.series.detail = line.name;
  }

  CounterOptions options_;
  Metric metric_;
  KernelFile file_;
  std::string heading_;
  std::vector<CpuId> cpus_;
  absl::flat_hash_map<std::string, Line> lines_;
};

}  // namespace

CounterSource interrupt_source(const CounterOptions& options) {
  return source_of<InterruptReader>(options, Metric::interrupts, std::string("/interrupts"));
}

CounterSource softirq_source(const CounterOptions& options) {
  return source_of<InterruptReader>(options, Metric::softirqs, std::string("/softirqs"));
}

CounterSource irq_affinity_source(const CounterOptions& options) {
  return [folder = options.paths.proc + "/irq"](SourceTurn& turn) {
    for (const uint32_t line : numbered_entries(folder, "")) {
      std::string cpus = read_value(fmt::format("{}/{}/smp_affinity_list", folder, line));
      if (!cpus.empty())
        turn.reading.add_text({Metric::irq_affinity, kUnknownCpu, std::to_string(line)}, std::move(cpus));
    }
    if (turn.reading.values.empty()) throw Error("{}: no line's smp_affinity_list can be read", folder);
    turn.reading.complete |= metric_set({Metric::irq_affinity});
  };
}

}  // namespace corescope
