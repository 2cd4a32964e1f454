#pragma once

#include <memory>

#include "recorder/bpf/bpf_object.h"
#include "recorder/bpf/capture_ring.h"
#include "symbolizer/frame_capture.h"

namespace corescope {

/// The BPF program that runs at each sample, in the kernel for as long as this lives.
class CaptureProgram final : public FrameCapture {
 public:
  struct Sizes {
    uint32_t usual_stack = 0;
    bool copies_deep_stacks = false;
    size_t ring = 0;  ///< A power of two.
  };

  /// Throws an `Error` that says only why this host refuses it.
  explicit CaptureProgram(const Sizes& sizes);

  /// For PERF_EVENT_IOC_SET_BPF.
  int descriptor() const { return program_; }
  const std::shared_ptr<CaptureRing>& ring() const { return ring_; }

  /// It becomes readable when the program asks for the ring to be drained.
  int wakeup_descriptor() const { return wakeups_.descriptor(); }
  /// False if it has not asked since the last call.
  bool take_wakeup() const;

  /// What the kernel holds for it on a host with that many CPUs, the ring included.
  size_t memory(size_t cpus) const { return sizes_.ring + object_.memory(cpus); }

  /// For the programs that share its ring and its tables.
  const BpfObject& object() const { return object_; }
  capture_settings settings() const;

  void learn_build(const CapturePlan& plan) override;
  void learn_image(const ImageId& id, const CapturePlan& plan, uint64_t bias) override;
  void send_code_again() override;

 private:
  int map_named(const char* name) const { return object_.descriptor_of(name); }
  void write_settings() const;

  BpfObject object_;
  Sizes sizes_;
  uint32_t generation_ = 0;
  int program_ = -1;
  std::shared_ptr<CaptureRing> ring_;
  File wakeups_;
};

}  // namespace corescope
