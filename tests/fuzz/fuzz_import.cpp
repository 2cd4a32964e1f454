// Any bytes as a file to import: compressed or not, perf.data in either mode, perf script text, folded
// stacks, a log of sysstat or a series.

#include "analysis/sources/opening.h"
#include "analysis/tables/topics.h"
#include "analysis/views/profile.h"
#include "formats/bytes/compression.h"
#include "tests/support/scratch.h"
#include "tests/support/staged_perf_data.h"

namespace corescope {
namespace {

void write_perf_seeds(const std::string& folder) {
  StagedPerfData data;
  data.more_fields |= PERF_SAMPLE_READ | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK;
  data.clock_offset = 1h;
  data.add_comm(0s, 12, "shop");
  data.add_mapping(0s, 12, 0x1000, 0, "shop");
  data.add_sample(1s, 1, 12, {PERF_CONTEXT_KERNEL, ~uint64_t{0xffff}, PERF_CONTEXT_USER, 0x1010});
  data.add_lost(2s, 5);
  data.add_sample(3s, 0, 12, {PERF_CONTEXT_USER, 0x1010}, 2);
  write_file(folder + "/file", data.file_mode());
  write_file(folder + "/pipe", data.pipe_mode());
  data.compress(83);
  write_file(folder + "/packed", Compressor(1, 17).frame(data.pipe_mode()));
}

void import_and_ask(std::string_view bytes) {
  static const Scratch scratch;
  std::string warnings;
  const std::string path = scratch.write("input", bytes);
  ImportOptions options;
  if (bytes.starts_with("time")) options.series = {path};
  const NoteSink warn = [&warnings](const Note& note) { warnings += note.text; };
  const Recording recording = open_recording({path}, options, warn);
  const Inquiry inquiry(recording, warn);
  const Query query{recording.span(), recording.events().empty() ? "" : recording.events().front().name};
  build_profile(inquiry, query);
  if (query.event.empty()) hottest_rows(inquiry, query, topic_named("cpu"), std::nullopt, 1);
  // What an import writes must be readable.
  if (!bytes.starts_with("\x89") && recording.latest_header().facts.contains("source") &&
      warnings.find("; lost: ") != std::string::npos)
    std::abort();
}

}  // namespace
}  // namespace corescope

/// The last argument is the corpus.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::string corpus = (*argv)[*argc - 1];
  if (std::filesystem::is_directory(corpus)) corescope::write_perf_seeds(corpus);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    corescope::import_and_ask({reinterpret_cast<const char*>(data), size});
  } catch (const corescope::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
