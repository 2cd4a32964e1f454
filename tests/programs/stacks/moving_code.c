// A JIT that tells of its code in a jitdump file. One address holds "first" and then "second", which then moves.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "chain.h"

// push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const char code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
static FILE* dump;

static void put_record(uint64_t kind, const uint64_t* fields, size_t count, const char* name) {
  const size_t name_bytes = name ? strlen(name) + 1 : 0, code_bytes = name ? sizeof code : 0;
  const uint64_t head[] = {kind | (24 + 8 * count + name_bytes + code_bytes) << 32, (uint64_t)(now() * 1e9), 0};
  fwrite(head, 8, 3, dump);
  fwrite(fields, 8, count, dump);
  fwrite(name ? name : "", 1, name_bytes, dump);
  fwrite(code, 1, code_bytes, dump);
  fflush(dump);
}

static KEEP void run(char* place) {
  for (const double end = now() + 0.04; now() < end;) ((void (*)(long))place)(1000000);
  sink++;
}

// Each is a function of its own, so that a stack says which name is right.
static KEEP void calls_first(char* place) { run(place), sink += 1; }
static KEEP void calls_second(char* place) { run(place), sink += 2; }
static KEEP void calls_moved(char* place) { run(place), sink += 3; }

int main(void) {
  char path[64];
  snprintf(path, sizeof path, "jit-%d.dump", getpid());
  dump = fopen(path, "w+");
  const uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, getpid()};
  fwrite(header, 1, sizeof header, dump);
  fflush(dump);
  mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
  char* here = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* there = memcpy(here + 64, code, sizeof code);
  memcpy(here, code, sizeof code);
  const uint64_t load[] = {(uint64_t)here, (uint64_t)here, sizeof code, 0};
  const uint64_t move[] = {(uint64_t)there, (uint64_t)here, (uint64_t)there, sizeof code, 0};
  for (int round = 0; round < 8; round++) {
    put_record(0, load, 4, "first");
    calls_first(here);
    put_record(0, load, 4, "second");
    calls_second(here);
    put_record(1, move, 5, 0);
    calls_moved(there);
  }
  return 0;
}
