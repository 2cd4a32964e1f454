#pragma once

#include <future>
#include <thread>

#include "analysis/recording/recording.h"
#include "recorder/record.h"
#include "recorder/storage/memory_store.h"

namespace corescope {

/// How far back `top` can step, and what it saves.
inline constexpr Nanos kTopHistory = 10min;

/// The last minutes of a host, from a recorder's folder or from a recorder on a thread of our own.
class TopFeed {
 public:
  /// Both throw if they cannot start. `warn` may be called on any thread.
  TopFeed(const std::string& folder, NoteSink warn);
  TopFeed(RecordOptions options, NoteSink warn);

  /// Null until there is anything. Throws if the sampling has failed.
  std::shared_ptr<const Recording> latest();
  /// Readable when `latest` has news; -1 if it must be asked after `time_to_news`.
  int descriptor() const { return news_.descriptor(); }
  Nanos time_to_news() const;
  /// Of a folder: nothing has been added for some seconds.
  bool has_ended() const;

 private:
  NoteSink warn_;
  std::shared_ptr<const Recording> latest_;
  std::chrono::steady_clock::time_point changed_at_ = std::chrono::steady_clock::now();
  File news_;
  std::optional<MemoryStore> store_;
  std::future<void> ended_;
  std::jthread recorder_;
};

}  // namespace corescope
