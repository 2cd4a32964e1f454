// Spends its time in one line of a function that is inlined twice over.

#include <cstdint>

namespace shop {

volatile uint64_t result = 0;

[[gnu::always_inline]] inline void stir(uint64_t rounds) {
  while (--rounds != 0) result = result * 31 + 7;  // The hot line.
}

[[gnu::always_inline]] inline void blend(uint64_t rounds) {
  stir(rounds);
  result = 1;
}

[[gnu::noinline]] void bake(uint64_t rounds) {
  blend(rounds);
  result = 2;
}

}  // namespace shop

int main(int argc, char** /*argv*/) {
  shop::bake(400'000'000 + argc);
  return shop::result == 2 ? 0 : 1;
}
