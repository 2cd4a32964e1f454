#include "fleet/stores/store.h"

#include <fnmatch.h>

#include "formats/bytes/hashing.h"

namespace corescope {

uint64_t key_of_host(std::string_view host) { return stable_hash(host); }

bool matches_host(std::span<const std::string> patterns, const std::string& host) {
  return patterns.empty() || std::ranges::any_of(patterns, [&host](const std::string& pattern) {
           return pattern == host || (pattern.find('*') != std::string::npos &&
                                      ::fnmatch(pattern.c_str(), host.c_str(), FNM_NOESCAPE) == 0);
         });
}

uint64_t part_of(Parting parting, const SegmentRow& segment) {
  switch (parting) {
    case Parting::none: break;
    case Parting::by_segment: return segment.id % kMostFleetParts;
    case Parting::by_host: return key_of_host(segment.host);
    case Parting::by_host_group: return key_of_host(segment.host) % kMostFleetParts;
  }
  return 0;
}

}  // namespace corescope
