#pragma once

#include <algorithm>

#include "formats/model/time.h"

namespace corescope {

/// A short window of time that moves through a selection.
class Playback {
 public:
  /// `step` is the shortest cell that always has a tick.
  Playback(WallInterval span, Nanos step)
      : span_(span),
        step_(std::max(step, span.length() / 200)),
        head_(std::min(span.start + step_, span.end)) {}

  /// The last five steps.
  WallInterval window() const { return span_.clipped_to({head_ - 5 * step_, head_}); }
  bool is_playing() const { return is_playing_; }

  void play_or_pause() {
    is_playing_ = !is_playing_;
    if (is_playing_ && head_ == span_.end) seek(span_.start);
  }

  void step(int steps) {
    is_playing_ = false;
    seek(head_ + steps * step_);
  }

  void seek(WallTime time) { head_ = std::min(std::max(time, span_.start + step_), span_.end); }

  /// Plays eight steps a second, so a second at the usual rate takes about six.
  void advance(Nanos elapsed) {
    constexpr Nanos kStepTime = 125ms;
    if (is_playing_) waited_ += elapsed;
    if (waited_ < kStepTime) return;
    waited_ = 0ns;
    seek(head_ + step_);
    is_playing_ = head_ != span_.end;
  }

 private:
  WallInterval span_;
  Nanos step_;
  WallTime head_;
  Nanos waited_{};
  bool is_playing_ = false;
};

}  // namespace corescope
