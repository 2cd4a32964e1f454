// speedscope's own JSON, with a sampled profile of all threads together and one for each.

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>

#include "formats/export/exporter.h"

namespace corescope {
namespace {

class SpeedscopeExporter final : public Exporter {
 public:
  SpeedscopeExporter(const ExportContext& context, OutputFile& out) : context_(context), out_(out) {}

  void add(const ExportSample& sample) override {
    if (sample.thread >= threads_.size()) threads_.resize(sample.thread + 1);
    ThreadRun& run = threads_[sample.thread];
    run.thread = sample.thread;
    if (has_time_axis()) {
      const auto start = static_cast<uint64_t>(std::max(0ns, sample.time - context_.span.start).count());
      // Ticks come a little early or late, which is no pause.
      if (start > run.length + (run.stacks.empty() ? 0 : std::min(sample.value.weight, kLongestJitter) / 2))
        run.append(kPause, start - run.length);
    }
    run.append(sample.stack, sample.value.weight);
    run.total += sample.value.weight;
  }

  void finish() override {
    // speedscope tells frames apart by their entry, so there is one for each function and not each address.
    nlohmann::json functions = nlohmann::json::array();
    absl::flat_hash_map<std::pair<std::string, std::string>, size_t> numbers;
    for (const ExportFrame& frame : context_.frames) {
      const auto [entry, added] = numbers.try_emplace({frame.name.text, frame.name.module}, numbers.size());
      if (added)
        functions.push_back(
            {{"name", frame.name.text}, {"file", frame.file.empty() ? frame.name.module : frame.file}});
      function_of_.push_back(entry->second);
    }
    std::map<std::string, std::map<uint32_t, uint64_t>> by_comm;
    for (const ThreadRun& run : threads_) {
      for (size_t place = 0; place < run.stacks.size(); ++place) {
        if (run.stacks[place] != kPause)
          by_comm[context_.threads[run.thread].comm][run.stacks[place]] += run.weights[place];
      }
    }
    ThreadRun merged;
    std::vector<size_t> roots;
    for (const auto& [comm, weights] : by_comm) {
      for (const auto& [stack, weight] : weights) {
        merged.stacks.push_back(stack);
        merged.weights.push_back(weight);
        merged.length += weight;
        roots.push_back(functions.size());
      }
      functions.push_back({{"name", comm}});
    }
    out_.write(fmt::format(
        R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"corescope {}",)"
        R"("name":{},"activeProfileIndex":0,"shared":{{"frames":{}}},"profiles":[)",
        CORESCOPE_VERSION, nlohmann::json(name_with_caveats()).dump(), functions.dump()));
    std::ranges::stable_sort(threads_, std::greater(), &ThreadRun::total);
    write_profile("All threads", merged, roots);
    for (const ThreadRun& run : threads_) {
      if (run.stacks.empty()) continue;
      const ExportThread& thread = context_.threads[run.thread];
      out_.write(",");
      write_profile(
          thread.tid < 0 ? thread.comm : fmt::format("{} {}/{}", thread.comm, thread.pid, thread.tid), run,
          {});
    }
    out_.write("]}\n");
  }

 private:
  /// The empty stack, which speedscope leaves blank on its time axis and out of its totals.
  static constexpr uint32_t kPause = 0;
  /// In nanoseconds: a tick at the default rate. A long wait must not swallow the pause before it.
  static constexpr uint64_t kLongestJitter = 10'000'000;

  struct ThreadRun {
    uint32_t thread = 0;
    std::vector<uint32_t> stacks;
    std::vector<uint64_t> weights;
    uint64_t total = 0;
    uint64_t length = 0;  ///< With the pauses.

    void append(uint32_t stack, uint64_t weight) {
      if (stacks.empty() || stacks.back() != stack) {
        stacks.push_back(stack);
        weights.push_back(0);
      }
      weights.back() += weight;
      length += weight;
    }
  };

  /// A profile's axis is its weights, so only weights that are time leave room for pauses.
  bool has_time_axis() const { return context_.event.is_clock && context_.header.has_times(); }

  /// The format has no place for a comment.
  std::string name_with_caveats() const {
    std::string name = context_.title;
    if (!context_.losses.empty()) name += " (" + context_.losses + ")";
    for (const std::string& sentence : context_.degraded) name += " (" + sentence + ")";
    return name;
  }

  /// `roots` is empty, or has a frame to put below each stack.
  void write_profile(const std::string& name, const ThreadRun& run, std::span<const size_t> roots) {
    out_.write(fmt::format(
        "\n"
        R"({{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"weights":[{}],"samples":[)",
        nlohmann::json(name).dump(), context_.event.is_clock ? "nanoseconds" : "none", run.length,
        fmt::join(run.weights, ",")));
    std::vector<size_t> functions;
    for (const uint32_t& stack : run.stacks) {
      functions.clear();
      if (!roots.empty()) functions.push_back(roots[&stack - run.stacks.data()]);
      for (const uint32_t frame : context_.stacks.path_to(stack)) functions.push_back(function_of_[frame]);
      out_.write(fmt::format("{}[{}]", &stack == run.stacks.data() ? "" : ",", fmt::join(functions, ",")));
    }
    out_.write("]}");
  }

  const ExportContext& context_;
  OutputFile& out_;
  std::vector<ThreadRun> threads_;
  std::vector<size_t> function_of_;
};

}  // namespace

std::unique_ptr<Exporter> speedscope_exporter(const ExportContext& context, OutputFile& out) {
  return std::make_unique<SpeedscopeExporter>(context, out);
}

}  // namespace corescope
