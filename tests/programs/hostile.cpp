// Does things that are legal, and hard on a recorder. Prints "finished" if it gets to its end.

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <thread>

#include "spinning.h"

// Their lengths differ so that the compiler cannot merge them.
extern "C" {
[[gnu::noinline]] void after_churn() { spin_for(300); }
[[gnu::noinline]] void among_mappings(int64_t milliseconds) { spin_for(milliseconds + 1); }
[[gnu::noinline]] void among_threads(int64_t milliseconds) { spin_for(milliseconds + 2); }
}

namespace {

constexpr const char* kUsage = R"(usage: hostile MODE COUNT NUMBER
  churn-anonymous PAGES PER-SECOND   map and unmap a page of code, each time at a new address
  churn-file PAGES PER-SECOND        the same, with a page of this program
  mappings PAGES MILLISECONDS        hold that many executable mappings of this program, and spin
  perf-map LINES MILLISECONDS        write /tmp/perf-PID.map, and spin in the code that its last line names
  threads THREADS MILLISECONDS       start idle threads, and spin
  vfork TIMES MILLISECONDS           wait uninterruptibly for a child that sleeps
)";

void require(bool done, const char* what) {
  if (done) return;
  std::perror(what);
  std::exit(1);
}

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

/// Far from all else, and with a hole after each page, so that the kernel merges none.
uintptr_t address_of_page(int64_t index) { return 0x2000'0000'0000 + (index * 2 * page_bytes()); }

/// A `file` of -1 gives anonymous memory.
void* map_code(int64_t index, int file) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* page = mmap(reinterpret_cast<void*>(address_of_page(index)), page_bytes(),
                    PROT_READ | PROT_EXEC | (file < 0 ? PROT_WRITE : 0),
                    MAP_PRIVATE | MAP_FIXED_NOREPLACE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
  require(page != MAP_FAILED, "mmap");
  return page;
}

int open_this_program() {
  const int file = open("/proc/self/exe", O_RDONLY);
  require(file >= 0, "/proc/self/exe");
  return file;
}

void churn(int file, int64_t pages, int64_t per_second) {
  constexpr int64_t kPagesBetweenSleeps = 100;
  const std::chrono::nanoseconds interval(1'000'000'000 / per_second);
  const auto start = std::chrono::steady_clock::now();
  for (int64_t index = 0; index < pages; ++index) {
    if (index % kPagesBetweenSleeps == 0) std::this_thread::sleep_until(start + (index * interval));
    munmap(map_code(index, file), page_bytes());
  }
  after_churn();
}

void hold_mappings(int64_t pages, int64_t milliseconds) {
  const int file = open_this_program();
  for (int64_t index = 0; index < pages; ++index) map_code(index, file);
  among_mappings(milliseconds);
}

/// It refers to nothing outside itself, so a copy runs at any address.
[[gnu::noinline]] void count_down(unsigned rounds) {
  do {
    asm volatile("");
  } while (--rounds != 0);
}

void run_generated_code(int64_t lines, int64_t milliseconds) {
  constexpr size_t kFunctionBytes = 64;
  char* code = static_cast<char*>(map_code(0, -1));
  std::memcpy(code, reinterpret_cast<const void*>(&count_down), kFunctionBytes);
  __builtin___clear_cache(code, code + kFunctionBytes);

  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  std::FILE* map = std::fopen(path.c_str(), "w");
  require(map != nullptr, path.c_str());
  for (int64_t line = 1; line < lines; ++line) {
    std::fprintf(map, "%lx %zx cold_%ld\n", address_of_page(1) + (line * kFunctionBytes), kFunctionBytes,
                 line);
  }
  std::fprintf(map, "%lx %zx generated_hot\n", address_of_page(0), kFunctionBytes);
  require(std::fclose(map) == 0, path.c_str());

  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
  while (std::chrono::steady_clock::now() < end) reinterpret_cast<decltype(&count_down)>(code)(1'000'000);
}

void hold_threads(int64_t threads, int64_t milliseconds) {
  for (int64_t started = 0; started < threads; ++started) std::thread(pause).detach();
  among_threads(milliseconds);
}

void wait_as_vfork(int64_t times, int64_t milliseconds) {
  for (int64_t round = 0; round < times; ++round) {
    // The parent waits as in vfork, but the child has its own memory and so may call what it likes.
    const long child = syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0);
    require(child >= 0, "clone");
    if (child == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
      _exit(0);
    }
    wait(nullptr);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int64_t count = argc == 4 ? std::strtol(argv[2], nullptr, 10) : 0;
  const int64_t number = argc == 4 ? std::strtol(argv[3], nullptr, 10) : 0;
  const std::string_view mode = count > 0 && number > 0 ? argv[1] : "";
  if (mode == "churn-anonymous") {
    churn(-1, count, number);
  } else if (mode == "churn-file") {
    churn(open_this_program(), count, number);
  } else if (mode == "mappings") {
    hold_mappings(count, number);
  } else if (mode == "perf-map") {
    run_generated_code(count, number);
  } else if (mode == "threads") {
    hold_threads(count, number);
  } else if (mode == "vfork") {
    wait_as_vfork(count, number);
  } else {
    std::fputs(kUsage, stderr);
    return 2;
  }
  std::puts("finished");
  return 0;
}
