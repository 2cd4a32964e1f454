#pragma once

#include <cstdio>
#include <cstdlib>

namespace corescope {

/// Ends the program unless `promise` holds, which makes libFuzzer keep the input.
inline void expect(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "it is not true that %s\n", promise);
  std::abort();
}

}  // namespace corescope
