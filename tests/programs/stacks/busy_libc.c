// Spends its time all over the C library, in a function that never returns.
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "chain.h"

static KEEP int compare(const void* a, const void* b) { return strcmp(a, b); }

static KEEP void use_libc(void) {
  static char words[200][32];
  regex_t pattern;
  regcomp(&pattern, "([0-9]+)\\.([0-4]|7)+e?", REG_EXTENDED);
  for (int n = 0; n < 200; n++) {
    char* copy = malloc(20 + (n * 37));
    snprintf(words[n], sizeof *words, "%g %ld", rand() / 7.0, (long)getppid());
    sink += (unsigned long)strtod(strcpy(copy, words[n]), 0) + regexec(&pattern, copy, 0, 0, 0);
    free(copy);
  }
  qsort(words, 200, sizeof *words, compare);
  regfree(&pattern);
}

static KEEP _Noreturn void serve(void) {
  for (const double end = now() + 2 * SECONDS;;) {
    use_libc();
    if (now() > end) exit(0);
  }
}

// Without BPF the copy ends at a page that was never touched, as one in printf's large frame may be.
static KEEP void touch_stack(void) {
  volatile char room[1 << 16];
  for (size_t place = 0; place < sizeof room; place += 512) room[place] = 0;
}

int main(int argc, char** argv) {
  touch_stack();
  if (argc > 1 && argv[1]) outer_step();
  serve();
}
