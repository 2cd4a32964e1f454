#pragma once

#include <string>

namespace corescope {

/// The readable form of a C++ or Rust symbol, without parameters or hashes. Other names stay as they are.
///
/// A name can double in length at each reference to an earlier part of it. It stays mangled if it would grow
/// past 64 times its length plus 256 bytes, or past 16 KiB, or if the work would be out of proportion to
/// that.
std::string demangle(const std::string& name);

}  // namespace corescope
