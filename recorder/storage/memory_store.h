#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "formats/bytes/file.h"
#include "recorder/storage/segment_store.h"

namespace corescope {

/// Keeps the newest segments in files that exist only in memory, and so are never left behind.
class MemoryStore final : public SegmentStore {
 public:
  using Files = std::vector<std::shared_ptr<const File>>;

  /// `on_append` is called on the recorder's thread.
  MemoryStore(size_t most_segments, std::function<void()> on_append)
      : most_segments_(most_segments), on_append_(std::move(on_append)) {}

  uint64_t take_sequence() override { return next_sequence_++; }
  void append(std::string name, std::string bytes, bool is_last) override;
  bool has_room() const override { return true; }
  bool take_segment_lost() override { return false; }

  /// Calls `read` with the segments, oldest first, unless nothing was appended since the last call. Meanwhile
  /// they do not change.
  void read_news(const std::function<void(const Files&)>& read);

 private:
  size_t most_segments_;
  std::function<void()> on_append_;
  uint64_t next_sequence_ = 1;
  std::mutex mutex_;
  std::string live_name_;
  Files files_;
  bool has_news_ = false;
};

}  // namespace corescope
