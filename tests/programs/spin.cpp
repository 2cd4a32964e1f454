// Built twice, with another name for SPIN: two releases of a program whose addresses are the same.

#include <cstdlib>

#include "spinning.h"

extern "C" [[gnu::noinline]] void SPIN(int64_t milliseconds) { spin_for(milliseconds); }

int main(int argc, char** argv) {
  SPIN(argc > 1 ? std::strtol(argv[1], nullptr, 10) : 300);
  return 0;
}
