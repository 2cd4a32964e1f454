#pragma once

#include "symbolizer/machine.h"
#include "symbolizer/runtimes/runtime.h"

namespace corescope {

/// Captures a runtime's frames at the instant of each sample. None of its calls waits.
class FrameCapture {
 public:
  virtual ~FrameCapture() = default;

  /// For every process that loads this build when it starts.
  virtual void learn_build(const CapturePlan& plan) = 0;
  /// For one that has loaded it at `bias`, however it did so.
  virtual void learn_image(const ImageId& image, const CapturePlan& plan, uint64_t bias) = 0;
  /// The names of code are sent once. This has them sent again, under new ids.
  virtual void send_code_again() = 0;
};

}  // namespace corescope
