// Loads two libraries in turn, as fast as it can, so that both get the same address. With -DWORK=NAME it is
// one of those libraries.
#ifdef WORK
void WORK(void) {
  for (unsigned long i = 0; i < 60000; i++) __asm__ volatile("");
}
#else
#include <dlfcn.h>
#include <time.h>

#include "chain.h"

static KEEP void call(const char* path, const char* name) {
  void* library = dlopen(path, RTLD_NOW);
  ((void (*)(void))dlsym(library, name))();
  dlclose(library);
}

static KEEP void loads_first(void) {
  call("./first.so", "first");
  __asm__ volatile("");
}

static KEEP void loads_second(void) {
  call("./second.so", "second");
  __asm__ volatile("");
}

int main(void) {
  while (clock() < 2 * CLOCKS_PER_SEC) {
    loads_first();
    loads_second();
  }
  return 0;
}
#endif
