#pragma once

#include <map>
#include <optional>

#include "formats/model/segment_header.h"
#include "formats/perf/record_decoder.h"

namespace corescope {

struct PerfEvent {
  EventInfo info;
  RecordLayout layout;
  std::vector<uint64_t> ids;

  bool has_times() const;
};

/// What a perf.data file says beside the kernel's records. The methods throw `MalformedData`.
struct PerfDescription {
  /// `attributes` is a perf_event_attr of any size, and `ids` are 64-bit words.
  void add_event(std::string_view attributes, std::string_view ids);
  /// One of the sections that follow the data, or that a pipe sends before it.
  void add_feature(uint64_t number, std::string_view bytes);
  /// Records of the types BUILD_ID and EVENT_UPDATE, with their headers.
  void add_build_ids(std::string_view records);
  void update_event(std::string_view record);

  std::vector<PerfEvent> events;
  RecordDecoder decoder;
  /// With the keys of a segment's facts.
  std::map<std::string, std::string> facts;
  std::optional<ClockPair> clock;
  /// By path. perf may have padded them with zeros.
  std::map<std::string, std::string> build_ids;
  bool is_folder = false;
};

}  // namespace corescope
