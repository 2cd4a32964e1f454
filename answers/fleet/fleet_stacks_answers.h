// The flame graph of many hosts, and the difference between two sets of them.
#pragma once

#include "answers/diff_answer.h"
#include "answers/flame_answer.h"
#include "answers/fleet/census_words.h"
#include "fleet/questions/fleet_profile.h"

namespace corescope {

struct FleetFlameAnswer : FlameAnswer {
  Census census;
  std::vector<HostShare> hosts;
  bool is_from_rollups = false;
};

FleetFlameAnswer answer_flame(const FleetScope& scope, const FlameRequest& request);
/// What it has beside the keys of one host's, with at most `count` hosts.
Json fleet_keys_json(const FleetFlameAnswer& answer, size_t count = SIZE_MAX);

struct FleetDiffAnswer : DiffAnswer {
  Census census_before, census_after;
  bool is_from_rollups = false;
};

/// False if one host is to be compared with itself: with another time, or one of its cores or seconds with
/// the usual.
bool compares_hosts(const std::string& path, const SelectionText& text, const SelectionText& base);

/// With no base, the side before is the other hosts, or else those with another value of the last label.
FleetDiffAnswer answer_diff(const FleetScope& scope, const DiffRequest& request);
Json difference_json(const FleetDiffAnswer& answer);

}  // namespace corescope
