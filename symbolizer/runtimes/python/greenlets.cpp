// Greenlets take turns on their thread's own stack, so what lies above the entry of one is another's.

#include "symbolizer/runtimes/runtime.h"

namespace corescope {

bool may_hold_unmarked_roots(std::string_view path) {
  return path.find("greenlet") != std::string_view::npos;
}

bool is_unmarked_root(std::string_view function) {
  return function.starts_with("_ZN8greenlet12UserGreenlet15inner_bootstrap");
}

}  // namespace corescope
