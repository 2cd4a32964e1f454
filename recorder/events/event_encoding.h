#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace corescope {

/// The fields of perf_event_attr that say what to count.
struct EventEncoding {
  std::string name;
  uint32_t type = 0;
  uint64_t config = 0;
  uint64_t config1 = 0;
  uint64_t config2 = 0;
  unsigned precision = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool is_clock = false;
};

/// Takes any name that libpfm4 knows, with its modifiers. Throws if there is no such event.
EventEncoding encode_event(const std::string& name);

struct EventDescription {
  std::string name;
  std::string description;
};

/// The events that libpfm4 has for this machine.
std::vector<EventDescription> list_events();

}  // namespace corescope
