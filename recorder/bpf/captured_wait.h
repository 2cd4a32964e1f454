#pragma once

#include <optional>
#include <string>

#include "formats/perf/records.h"
#include "recorder/bpf/wait_records.h"

namespace corescope {

/// A record about a wait, with all that was captured of its task's user side.
struct CapturedWait {
  /// Takes a record of a stack or of frames.
  void add_piece(const capture_header& header, std::string_view bytes);

  size_t memory() const {
    return sizeof *this + (stack ? stack->size() : 0) + other_stack.size() + (frames ? frames->size() : 0);
  }

  MonoTime time;
  wait_record record{};
  /// As in `SampleRecord` and `CapturedExtras`. They hold secrets.
  std::optional<std::string> stack;
  std::string other_stack;
  capture_header other_place{};
  std::optional<std::string> frames;
};

}  // namespace corescope
