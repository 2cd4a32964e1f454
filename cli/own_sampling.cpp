#include "cli/own_sampling.h"

#include <future>

#include "analysis/sources/opening.h"
#include "answers/words/shell_wording.h"
#include "recorder/storage/memory_store.h"

namespace corescope {

std::shared_ptr<const Recording> sample_into_memory(const RecordOptions& options, const WarningSink& warn,
                                                    const std::stop_token& stop) {
  MemoryStore store(SIZE_MAX, [] {});
  // On a thread of its own, whose priority the recorder raises.
  std::async(std::launch::async, [&] {
    record_into(store, options, {warn, [](const std::string&) {}}, stop);
  }).get();
  std::shared_ptr<const Recording> captured;
  store.read_news([&](const MemoryStore::Files& files) {
    captured = std::make_shared<Recording>(open_held("REC", files, nullptr, print_note));
  });
  return captured;
}

}  // namespace corescope
