#pragma once

#include <mutex>
#include <thread>

#include "analysis/query/query.h"
#include "analysis/views/folding.h"
#include "answers/selection/selection.h"
#include "formats/text/warning_log.h"

namespace corescope {

using RecordingPtr = std::shared_ptr<const Recording>;

/// A query, and the state of the recording that it is put to.
struct Question {
  RecordingPtr recording;
  Query query;
  Folding folding;  ///< Only for a question about stacks.

  bool operator==(const Question&) const = default;
};

/// A recording that may still be written. A thread looks at it once a second, and keeps its warnings.
class LiveRecording {
 public:
  /// Throws as `open_recording` does. `wake` is called on that thread when the recording has grown.
  LiveRecording(const std::string& path, const SelectionText& text, const ImportOptions& options,
                std::function<void()> wake);

  RecordingPtr latest() const;
  /// It has changed in the last few seconds.
  bool is_growing() const;
  std::vector<std::string> warnings() const { return warnings_->all(); }
  /// Adds to those, and prints each once. It may outlive this.
  const NoteSink& warn() const { return warn_; }

 private:
  void follow(const std::stop_token& stop);

  std::shared_ptr<WarningLog> warnings_ = std::make_shared<WarningLog>();
  NoteSink warn_;
  std::function<void()> wake_;
  mutable std::mutex mutex_;
  RecordingPtr latest_;
  int seconds_to_rest_ = 0;
  std::jthread thread_;
};

}  // namespace corescope
