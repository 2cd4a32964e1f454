#pragma once

#include "answers/info_answer.h"

namespace corescope {

std::string info_text(const InfoAnswer& answer, const TimeStyle& style);

}  // namespace corescope
