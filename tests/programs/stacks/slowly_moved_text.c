// Maps empty memory over its own code and only then fills it, as Node does to get huge pages.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "chain.h"

extern char _init[];

/// It is on a page of its own after all other code, and calls nothing in the program.
__attribute__((section("mover"), aligned(4096))) static KEEP void move(volatile char* start, const char* copy,
                                                                       size_t bytes, __typeof__(mmap)* map) {
  map((void*)start, bytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
      0);
  for (unsigned long i = 0; i < 150000000; i++) __asm__ volatile("");
  for (size_t i = 0; i < bytes; i++) start[i] = copy[i];
}

int main(void) {
  char* start = (char*)((uintptr_t)_init & ~4095UL);
  const size_t bytes = (uintptr_t)move - (uintptr_t)start;
  char* copy = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(copy, start, bytes);
  move(start, copy, bytes, mmap);
  outer_step();
  return 0;
}
