#pragma once

#include "analysis/waits/wait_list.h"
#include "answers/json/values.h"

namespace corescope {

struct WaitsRequest {
  size_t groups = 20;  ///< Of threads that waited together.
  size_t of_each_group = SIZE_MAX;
};

struct WaitsAnswer : Answer {
  WaitList list;
};

/// Of a time with no waits recorded, it has only a note that says why.
WaitsAnswer answer_waits(const AnswerScope& scope, const WaitsRequest& request);

/// Both keep the innermost `frames` of each stack.
Json waits_json(const WaitsAnswer& answer, size_t frames = SIZE_MAX);
Json listed_waits_json(std::span<const ListedWait> waits, size_t frames);

}  // namespace corescope
