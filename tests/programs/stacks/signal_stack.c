// Works in a signal handler, on a stack of its own.
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>

#include "chain.h"

static KEEP void handler(int number) {
  outer_step();
  sink += number;
}

static KEEP void signalled(void) {
  raise(SIGUSR1);
  sink++;
}

int main(void) {
  sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
  signalled();
  return 0;
}
