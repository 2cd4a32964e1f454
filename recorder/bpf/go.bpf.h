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

static __always_inline int is_on_stack_of(const struct goroutine* goroutine, __u64 sp) {
  return sp - goroutine->low < goroutine->high - goroutine->low;
}

/// True if the thread-local word at `address` is the goroutine of the thread whose stack is at `sp`.
__noinline int is_go_slot(__u64 address, __u64 sp) {
  struct goroutine running, system;
  const __u64 candidate = user_word(address);
  if (candidate % 8 || candidate < CAPTURE_PAGE || candidate >> 47) return 0;
  return read_goroutine(&running, candidate) && read_goroutine(&system, user_word(running.thread)) &&
         system.thread == running.thread && (is_on_stack_of(&running, sp) || is_on_stack_of(&system, sp));
}

/// How far below the thread pointer that word is; 0 if the thread is not one of Go's.
static __always_inline __u32 find_go_slot(__u64 thread_pointer, __u64 sp) {
  for (__u32 slot = 8; slot <= 256; slot += 8) {
    if (is_go_slot(thread_pointer - slot, sp)) return slot;
  }
  return 0;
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
    if (!top && is_on_stack_of(&running, sp)) top = running.high;
    if (read_served_goroutine(&other, running.thread)) {
      sample->header.resume_sp = other_sp = other.saved_sp;
      sample->header.resume_ip = other.saved_ip;
      other_top = other.high;
    }
  } else {
    const int has_system = read_goroutine(&other, system);
    // C may have called it back.
    if (pthread && has_system) sample->header.resume_sp = other.saved_sp;
    if (is_on_stack_of(&running, sp)) {
      top = running.high;
      other_sp = sample->header.resume_sp;
      other_top = top_of_stack(other_sp, start_stack, pthread);
    } else {
      // It reads the clock on the system stack, and does not say where it has left its own.
      const __u64 size = running.high - running.low;
      if (!top && has_system && is_on_stack_of(&other, sp)) top = other.high;
      other_top = running.high;
      other_sp = other_top - (size < sample->settings.deepest_bytes ? size : sample->settings.deepest_bytes);
    }
  }
  copy_stack(sample, CAPTURE_STACK, sp, top);
  if (other_sp && other_sp < other_top) copy_stack(sample, CAPTURE_OTHER_STACK, other_sp, other_top);
  return 1;
}

/// `go_slot` is 0 for any other program.
static __always_inline void copy_stacks(struct sample* sample, const struct user_places* places,
                                        __u32 go_slot) {
  if (!go_slot ||
      !copy_go_stacks(sample->thread_pointer - go_slot, sample->header.sp, places->image.start_stack))
    copy_native_stacks(sample, places);
}
