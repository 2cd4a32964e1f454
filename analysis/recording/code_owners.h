// Tells a program's own frames from those of what it is built on.
#pragma once

#include <array>
#include <span>

#include "formats/model/flame_tree.h"

namespace corescope {

/// From what a program's author knows best to what they know least.
enum class CodeOwner : uint8_t {
  program,
  package,           ///< Installed for Python or Node.
  standard_library,  ///< Of Java, Go, C++, Rust, Python or Node.
  runtime,           ///< Native code below the frames of another language. Only its stack tells that.
  c_library,
  kernel,
};
inline constexpr std::array kCodeOwners = {CodeOwner::program,          CodeOwner::package,
                                           CodeOwner::standard_library, CodeOwner::runtime,
                                           CodeOwner::c_library,        CodeOwner::kernel};

CodeOwner owner_of(const FlameName& name);

inline bool is_of_a_language(const FlameName& name) { return name.role >= FrameRole::python; }

/// The way into the scheduler, or into a wakeup, is the same for all.
bool is_of_the_scheduler(const FlameName& name);

/// The innermost frame that is neither the kernel's nor the C library's, nor of a standard library if there
/// is another; null if there is none.
const FlameName* own_function_of(std::span<const FlameName> stack);

}  // namespace corescope
