#pragma once

#include "answers/waits_answer.h"

namespace corescope {

/// A paragraph for each group of threads that waited together, with so many frames of each stack.
std::string waits_text(const WaitsAnswer& answer, const TimeStyle& style, size_t frames);

}  // namespace corescope
