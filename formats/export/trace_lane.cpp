#include "formats/export/trace_lane.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace corescope {

uint32_t TraceEventWriter::label(std::string_view category, const std::string& name) {
  const auto [entry, added] = numbers_.try_emplace(
      fmt::format(R"("cat":"{}","name":{})", category, nlohmann::json(name).dump()), labels_.size());
  if (added) labels_.push_back(entry->first);
  return entry->second;
}

void TraceEventWriter::write(char phase, std::string_view place, WallTime time, std::string_view fields) {
  // Times count from the start of the selection: readers hold them in a double, and convert them to
  // nanoseconds.
  out_.write(
      fmt::format(",\n"
                  R"({{"ph":"{}",{},"ts":{}{}{}}})",
                  phase, place, (time - start_) / 1us, fields.empty() ? "" : ",", fields));
}

std::string trace_place(int64_t pid, int64_t tid) { return fmt::format(R"("pid":{},"tid":{})", pid, tid); }

WallTime TraceLane::change_to(std::span<const uint32_t> stack, WallTime time, Joint joint) {
  time = std::max(time, settled_);
  const auto shared = static_cast<size_t>(std::ranges::mismatch(stack, stack_).in1 - stack.begin());
  close_to(joint == Joint::apart ? 0 : shared, joint == Joint::adjacent ? time : std::min(time, end_));
  for (const uint32_t label : stack.subspan(stack_.size())) {
    events_.write('B', place_, time, events_.fields_of(label));
    stack_.push_back(label);
    samples_before_.push_back(samples_);
  }
  return time;
}

void TraceLane::close_to(size_t depth, WallTime time) {
  for (; stack_.size() > depth; stack_.pop_back(), samples_before_.pop_back())
    events_.write('E', place_, time,
                  fmt::format(R"("args":{{"samples":{}}})", samples_ - samples_before_.back()));
}

void TraceLane::add_sample(std::span<const uint32_t> stack, WallInterval span, Joint joint) {
  // Readers disagree on the order of a slice of no length.
  settled_ = change_to(stack, span.start, joint) + 1us;
  end_ = std::max(span.end, settled_);
  ++samples_;
}

WallInterval TraceLane::hold(std::span<const uint32_t> stack, WallInterval span, Joint joint) {
  span.start = change_to(stack, span.start, joint);
  span.end = settled_ = end_ = std::max(span.end, span.start + 1us);
  return span;
}

void TraceLane::add_leaf(std::string_view fields, WallInterval span) {
  if (span.length() < 1us) return;
  events_.write('B', place_, span.start, fields);
  events_.write('E', place_, span.end, "");
}

void TraceLane::end_by(WallTime time) {
  if (stack_.empty()) return;
  settled_ = end_ = std::clamp(time, settled_, end_);
  close_to(0, end_);
}

}  // namespace corescope
