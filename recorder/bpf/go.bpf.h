// Finds the two stacks of a Go thread: that of its goroutine, and its own system stack.
#pragma once

#include "recorder/bpf/stacks.bpf.h"

/// The start of runtime.g, which is the same from Go 1.18 on.
struct goroutine {
  __u64 low, high, guards[2], panic, defer;
  __u64 thread;  ///< Its runtime.m, which begins with the goroutine of the system stack.
  __u64 saved_sp, saved_ip;
};

static __always_inline int read_goroutine(struct goroutine* out, __u64 address) {
  return address && !bpf_probe_read_user(out, sizeof *out, (const void*)address) && out->low < out->high &&
         out->thread;
}

/// True if the thread-local word at `address` is the goroutine that runs on the stack at `sp`.
__noinline int is_go_slot(__u64 address, __u64 sp) {
  struct goroutine running, system;
  const __u64 candidate = user_word(address);
  if (candidate % 8 || candidate < CAPTURE_PAGE || candidate >> 47) return 0;
  return read_goroutine(&running, candidate) && sp - running.low < running.high - running.low &&
         read_goroutine(&system, user_word(running.thread)) && system.thread == running.thread;
}

/// The goroutine for which the system stack works. Its field in runtime.m has moved between versions.
static __always_inline int read_served_goroutine(struct goroutine* out, __u64 thread) {
  return (read_goroutine(out, user_word(thread + 192)) && out->thread == thread) ||
         (read_goroutine(out, user_word(thread + 184)) && out->thread == thread);
}

/// False if the thread is not one of Go's.
__noinline int copy_go_stacks(__u64 slot, __u64 sp, __u64 start_stack) {
  struct sample* sample = current_sample();
  struct goroutine running, other;
  const __u64 address = user_word(slot);
  if (!sample || !read_goroutine(&running, address)) return 0;
  // Only a C library's thread pointer points to itself, and has a stack below it.
  const __u64 pthread =
      user_word(sample->thread_pointer) == sample->thread_pointer ? sample->thread_pointer : 0;
  const __u64 system = user_word(running.thread);
  __u64 top = top_of_stack(sp, start_stack, pthread);
  __u64 other_sp = 0, other_top = 0;
  if (address == system) {
    if (!top && sp - running.low < running.high - running.low) top = running.high;
    if (read_served_goroutine(&other, running.thread)) {
      other_sp = other.saved_sp;
      other_top = other.high;
      sample->header.resume_ip = other.saved_ip;
    }
  } else if (sp - running.low >= running.high - running.low) {
    // It reads the clock on the system stack, and does not say where it has left its own.
    const __u64 size = running.high - running.low;
    other_top = running.high;
    other_sp = other_top - (size < sample->settings.usual_bytes ? size : sample->settings.usual_bytes);
  } else {
    top = running.high;
    // C may have called it back.
    if (pthread && read_goroutine(&other, system)) {
      other_sp = other.saved_sp;
      other_top = top_of_stack(other_sp, start_stack, pthread);
    }
  }
  copy_stack(sample, CAPTURE_STACK, sp, top);
  sample->header.resume_sp = other_sp;
  if (other_sp && other_sp < other_top) copy_stack(sample, CAPTURE_OTHER_STACK, other_sp, other_top);
  return 1;
}
