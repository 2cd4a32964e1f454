// The triage recipes, as the protocol's prompts.
#pragma once

#include "cli/output/results.h"

namespace corescope {

/// In the order in which the faults usually occur.
Json list_recipes();
/// Throws `InvalidArguments`.
Json recipe_named(const std::string& name, const Json& arguments);

}  // namespace corescope
