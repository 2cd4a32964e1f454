#include "viewer/model/live_recording.h"

#include <condition_variable>

#include "analysis/sources/opening.h"
#include "answers/selection/opening.h"
#include "answers/words/shell_wording.h"
#include "formats/text/console.h"

namespace corescope {

LiveRecording::LiveRecording(const std::string& path, const SelectionText& text, const ImportOptions& options,
                             std::function<void()> wake)
    : warn_([log = warnings_](const Note& note) {
        if (const std::string message = shell_wording().of(note); log->add(message)) print_warning(message);
      }),
      wake_(std::move(wake)),
      latest_(std::make_shared<Recording>(open_as_given(path, text, options, warn_))) {
  if (!latest_->is_imported()) thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
}

void LiveRecording::follow(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!never.wait_for(lock, stop, 1s, [&stop] { return stop.stop_requested(); })) {
    RecordingPtr next = latest_;
    lock.unlock();
    try {
      next = refreshed(*next, Changes::growth, warn_);
    } catch (const Error& error) {
      next = nullptr;
      warn_(note_of(error));
    }
    lock.lock();
    if (next || seconds_to_rest_ == 1) wake_();
    seconds_to_rest_ = next ? 5 : std::max(0, seconds_to_rest_ - 1);
    if (next) latest_ = std::move(next);
  }
}

RecordingPtr LiveRecording::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

bool LiveRecording::is_growing() const {
  const std::scoped_lock lock(mutex_);
  return seconds_to_rest_ > 0;
}

}  // namespace corescope
