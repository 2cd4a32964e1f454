#pragma once

#include <string>
#include <vector>

#define HAVE_DECL_BASENAME 1  // Or libiberty declares a basename that conflicts with glibc's.
#include <libiberty/demangle.h>

namespace corescope {

/// A mangled C++ name as libiberty parses it, without a function's parameters.
class CxxNameTree {
 public:
  /// `name` must outlive it.
  explicit CxxNameTree(const std::string& name);
  CxxNameTree(const CxxNameTree&) = delete;

  /// Null if the name is malformed.
  demangle_component* root() const { return root_; }

 private:
  std::vector<demangle_component> components_;
  demangle_component* root_ = nullptr;
};

}  // namespace corescope
