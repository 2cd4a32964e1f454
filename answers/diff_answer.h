#pragma once

#include "analysis/views/difference.h"
#include "answers/json/values.h"

namespace corescope {

/// The scope is the side after. With neither a base nor another recording, the side before is the usual.
struct DiffRequest {
  SelectionText base;  ///< What is selected otherwise on the side before.
  const Inquiry* other_recording = nullptr;
  size_t count = SIZE_MAX;  ///< Of functions, and of threads.
};

struct DiffAnswer : Answer {
  Difference difference;
  std::string title_before;
  bool is_against_usual = false;
  size_t count = 0;
  bool is_for_each_host = false;  ///< Each side is the average of some hosts.
};

/// With no time and nothing to compare with, it is about the first spike. Its notes have the caveats of both
/// sides.
DiffAnswer answer_diff(const AnswerScope& scope, const DiffRequest& request);

/// The difference's own notes, and the caveats of each side.
std::vector<std::string> difference_notes(const Difference& difference, const Wording& words);

// Each has the `count` that changed most, the significant ones first.
Table function_change_table(const Difference& difference, size_t count);
Table thread_change_table(const Difference& difference, size_t count);

Json difference_json(const DiffAnswer& answer);

}  // namespace corescope
