#pragma once

#include <absl/container/flat_hash_map.h>

#include <string_view>
#include <vector>

#include "formats/perf/records.h"

namespace corescope {

/// The fields of an event's perf_event_attr that decide how its records are laid out.
struct RecordLayout {
  EventId event{};
  uint64_t sample_type = 0;
  uint64_t register_mask = 0;
  uint64_t fixed_period = 0;  ///< The weight of samples that carry none.
};

/// Decodes the records of a set of events. Every event must have `sample_id_all` and
/// PERF_SAMPLE_IDENTIFIER, and none the read, raw or branch fields.
class RecordDecoder {
 public:
  /// `kernel_id` is what PERF_EVENT_IOC_ID gives.
  void add_event(uint64_t kernel_id, const RecordLayout& layout) { layouts_[kernel_id] = layout; }
  void remove_event(uint64_t kernel_id) { layouts_.erase(kernel_id); }

  /// `bytes` is one record with its header. Throws `MalformedData`.
  PerfRecord decode(std::string_view bytes) const;

 private:
  const RecordLayout& layout_of(uint64_t kernel_id) const;

  absl::flat_hash_map<uint64_t, RecordLayout> layouts_;
};

}  // namespace corescope
