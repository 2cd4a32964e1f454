#pragma once

#include <cstddef>
#include <string_view>

struct demangle_component;

// libiberty can take time that doubles with each few bytes of a C++ name, and print nothing meanwhile. These
// tell beforehand.

namespace corescope {

bool is_cheap_to_parse(std::string_view cxx_name);

/// Whether printing a parsed name visits about `most_steps` components or fewer. It takes no more itself.
bool is_cheap_to_print(const demangle_component* tree, size_t most_steps);

}  // namespace corescope
