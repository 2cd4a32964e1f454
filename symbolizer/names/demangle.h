#pragma once

#include <string>

namespace corescope {

/// The readable form of a C++ or Rust symbol, without parameters or hashes. Other names stay as they are.
std::string demangle(const std::string& name);

}  // namespace corescope
