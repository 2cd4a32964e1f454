#pragma once

#include "analysis/views/profile.h"
#include "answers/json/values.h"

namespace corescope {

struct FlameRequest {
  bool with_idle = false;
};

struct FlameAnswer : Answer {
  Profile profile;
};

FlameAnswer answer_flame(const AnswerScope& scope, const FlameRequest& request);

/// Every thread, function and stack, as `json_text` would give them. It comes in pieces, since whole stacks
/// can take far more room than their tree. `of_fleet` has more keys, for an answer about many hosts.
void write_flame_json(const FlameAnswer& answer, const std::function<void(std::string_view)>& write,
                      const Json* of_fleet = nullptr);

struct HotStacksRequest {
  size_t count = 10;   ///< Of each list.
  size_t frames = 12;  ///< The innermost ones.
};

/// Only the heaviest threads, functions and stacks, in percent.
Json hot_stacks_json(const Profile& profile, const HotStacksRequest& request);
/// At most `count` of those with samples of their own, in percent.
Json hottest_functions_json(const Profile& profile, size_t count);

}  // namespace corescope
