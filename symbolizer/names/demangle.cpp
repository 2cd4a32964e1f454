#include "symbolizer/names/demangle.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares a basename that conflicts with glibc's.
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace corescope {

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return name;
  const size_t suffix = std::min(name.find('@'), name.size());
  const std::unique_ptr<char, void (*)(void*)> readable(
      cplus_demangle(name.substr(0, suffix).c_str(), DMGL_AUTO), std::free);
  return readable ? readable.get() + name.substr(suffix) : name;
}

}  // namespace corescope
