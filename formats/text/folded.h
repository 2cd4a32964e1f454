#pragma once

#include <string>

#include "formats/model/flame_tree.h"

namespace corescope {

/// Lines of "comm;root;...;leaf NUMBER", with "_[k]" after kernel frames. A ";" in a name becomes ":".
std::string folded_text(const FlameTree& tree, uint64_t FlameValue::* number = &FlameValue::samples);

}  // namespace corescope
