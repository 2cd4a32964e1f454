// Works below 250 KB of small frames, in a thread of its own.
#include <pthread.h>

#include "chain.h"

static KEEP void descend(int levels) {
  volatile char scratch[100];
  scratch[0] = 1;
  if (levels == 0) outer_step();
  if (levels != 0) descend(levels - 1);
  sink += scratch[0];
}

static KEEP void* thread_entry(void* unused) {
  descend(1950);
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  return pthread_create(&thread, &attributes, thread_entry, 0) || pthread_join(thread, 0);
}
