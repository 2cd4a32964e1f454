// One track of Trace Event JSON, on which stacks that follow each other become nested slices.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "formats/bytes/output_file.h"
#include "formats/model/time.h"

namespace corescope {

/// Writes the events of a trace that has at least one already.
class TraceEventWriter {
 public:
  TraceEventWriter(OutputFile& out, WallTime start) : out_(out), start_(start) {}

  /// The same number for the same two texts.
  uint32_t label(std::string_view category, const std::string& name);
  const std::string& fields_of(uint32_t label) const { return labels_[label]; }

  /// `place` and `fields` are members of a JSON object, and `fields` may be empty.
  void write(char phase, std::string_view place, WallTime time, std::string_view fields);

 private:
  OutputFile& out_;
  WallTime start_;
  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, uint32_t> numbers_;
};

/// `"pid":1,"tid":2`.
std::string trace_place(int64_t pid, int64_t tid);

class TraceLane {
 public:
  /// What becomes of the open slices in the time between two stacks.
  enum class Joint : uint8_t {
    apart,     ///< All have ended.
    bridged,   ///< Those that both stacks have go on.
    adjacent,  ///< The others also last until the new stack.
  };

  TraceLane(TraceEventWriter& events, std::string place) : events_(events), place_(std::move(place)) {}

  /// A stack is labels from the root. Each of its slices counts one more sample.
  void add_sample(std::span<const uint32_t> stack, WallInterval span, Joint joint);
  /// The lane keeps this stack until the span's end. Returns the span as it fits behind what came before.
  WallInterval hold(std::span<const uint32_t> stack, WallInterval span, Joint joint);
  /// A slice inside the innermost one, within a span that `hold` has returned.
  void add_leaf(std::string_view fields, WallInterval span);
  /// Whatever is open ends by `time`.
  void end_by(WallTime time);

  std::span<const uint32_t> stack() const { return stack_; }
  /// The end of the last span, and the first time at which the stack may change.
  WallTime end() const { return end_; }
  WallTime settled() const { return settled_; }

 private:
  WallTime change_to(std::span<const uint32_t> stack, WallTime time, Joint joint);
  void close_to(size_t depth, WallTime time);

  TraceEventWriter& events_;
  std::string place_;
  std::vector<uint32_t> stack_;
  std::vector<uint64_t> samples_before_;  ///< For each open slice, `samples_` when it began.
  uint64_t samples_ = 0;
  WallTime end_, settled_;
};

}  // namespace corescope
