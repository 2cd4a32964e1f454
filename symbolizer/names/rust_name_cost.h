#pragma once

#include <cstddef>
#include <string_view>

namespace corescope {

/// Whether a name of Rust's v0 scheme, which starts with "_R", is well formed and can be demangled in about
/// `most_steps` steps. It takes no more itself.
///
/// A limit on output is not enough. libiberty prints nothing for the path of an impl, but still counts there
/// through all the lifetimes that a binder claims, and reads that path again at each reference to the impl.
bool is_cheap_rust_name(std::string_view name, size_t most_steps);

}  // namespace corescope
