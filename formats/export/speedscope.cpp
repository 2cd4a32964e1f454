// speedscope's own JSON, with a sampled profile for each thread.

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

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
    if (run.stacks.empty() || run.stacks.back() != sample.stack) {
      run.stacks.push_back(sample.stack);
      run.weights.push_back(0);
    }
    run.weights.back() += sample.value.weight;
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
    out_.write(fmt::format(
        R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"corescope {}",)"
        R"("name":{},"activeProfileIndex":0,"shared":{{"frames":{}}},"profiles":[)",
        CORESCOPE_VERSION, nlohmann::json(name_with_caveats()).dump(), functions.dump()));
    std::ranges::stable_sort(threads_, std::greater(), &ThreadRun::total);
    // The active profile must exist.
    if (threads_.empty()) write_profile({}, {.comm = "no samples"});
    for (const ThreadRun& run : threads_) {
      if (&run != threads_.data()) out_.write(",");
      write_profile(run, context_.threads[run.thread]);
    }
    out_.write("]}\n");
  }

 private:
  struct ThreadRun {
    uint32_t thread = 0;
    std::vector<uint32_t> stacks;
    std::vector<uint64_t> weights;
    uint64_t total = 0;
  };

  /// The format has no place for a comment.
  std::string name_with_caveats() const {
    std::string name = context_.title;
    if (!context_.losses.empty()) name += " (" + context_.losses + ")";
    for (const std::string& sentence : context_.degraded) name += " (" + sentence + ")";
    return name;
  }

  void write_profile(const ThreadRun& run, const ExportThread& thread) {
    const std::string name =
        thread.tid < 0 ? thread.comm : fmt::format("{} {}/{}", thread.comm, thread.pid, thread.tid);
    out_.write(fmt::format(
        "\n"
        R"({{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"weights":[{}],"samples":[)",
        nlohmann::json(name).dump(), context_.event.is_clock ? "nanoseconds" : "none", run.total,
        fmt::join(run.weights, ",")));
    std::vector<size_t> functions;
    for (const uint32_t& stack : run.stacks) {
      functions.clear();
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
