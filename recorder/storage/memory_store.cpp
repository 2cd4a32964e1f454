#include "recorder/storage/memory_store.h"

#include <sys/mman.h>

#include "formats/error.h"

namespace corescope {

void MemoryStore::append(std::string name, std::string bytes, bool /*is_last*/) {
  const std::scoped_lock lock(mutex_);
  if (name != live_name_) {
    live_name_ = std::move(name);
    files_.push_back(std::make_shared<File>(::memfd_create("corescope", MFD_CLOEXEC)));
    if (files_.size() > most_segments_) files_.erase(files_.begin());
  }
  if (!files_.back()->write_all(bytes))
    throw Error("cannot keep the samples in memory: {}; use `corescope record`", errno_text(errno));
  has_news_ = true;
  on_append_();
}

void MemoryStore::read_news(const std::function<void(const Files&)>& read) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(has_news_, false)) read(files_);
}

}  // namespace corescope
