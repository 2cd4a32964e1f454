// What all parts of the BPF program share: the kernel's types, the ring, and the sample at hand.
#pragma once

// clang-format off
#include <linux/bpf.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
// clang-format on

#include "recorder/bpf/capture_records.h"

// Only the fields that are used. libbpf finds their places in the running kernel.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs {
  unsigned long sp;
};
struct mm_struct {
  unsigned long start_code, end_code, start_stack;
  unsigned long saved_auxv[2];
};
struct thread_struct {
  unsigned long fsbase;
};
struct signal_struct {
  int nr_threads;
};
struct task_struct {
  void* stack;
  struct mm_struct* mm;
  struct signal_struct* signal;
  unsigned long sas_ss_sp, sas_ss_size;
  struct thread_struct thread;
};
#pragma clang attribute pop

/// Keeps the compiler from moving a check of `value` away from its use, where the verifier needs it.
#define KEEP(value) asm volatile("" : "+r"(value))

#define MAP(name, kind, entries, key_type, value_type) \
  struct {                                             \
    __uint(type, kind);                                \
    __uint(max_entries, entries);                      \
    __type(key, key_type);                             \
    __type(value, value_type);                         \
  } name SEC(".maps")

/// One for all CPUs, so that a few deep stacks can use the room that all others leave. The recorder sizes it.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, CAPTURE_PAGE);
} ring SEC(".maps");

MAP(settings, BPF_MAP_TYPE_ARRAY, 1, __u32, struct capture_settings);

enum { WINDOW_BYTES = 2048, MET_CODE = 16 };

/// The steps of a walk are functions that the verifier checks on their own, and that can take only numbers.
/// All else passes through here. The kernel never runs this program twice at once on a CPU.
struct sample {
  struct capture_settings settings;
  __u64 thread_pointer;
  struct python_layout python;
  __u64 interpreter, thread_state, frame, c_frame;
  __u64 passed_frame;  ///< If the walk comes back to this one, it goes round in a circle.
  __u64 last_file, last_file_hash, file_end[16];
  __u32 frame_count;
  /// Code that this sample has met, which its frames keep alive.
  struct {
    __u64 code, id;
  } met[MET_CODE];
  __u64 window_start, window_end;  ///< The addresses of what `window` holds.
  /// The offsets of a layout are bytes, so none of them leads outside these.
  __u8 window[WINDOW_BYTES + 256 + 8];
  __u8 code_bytes[2 * 256];
  struct capture_header header;
  struct python_frame frames[PYTHON_MOST_FRAMES];
};
MAP(samples, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct sample);

static __always_inline struct sample* current_sample(void) {
  const __u32 zero = 0;
  return bpf_map_lookup_elem(&samples, &zero);
}

/// 0 if it cannot be read.
static __always_inline __u64 user_word(__u64 address) {
  __u64 word;
  bpf_probe_read_user(&word, sizeof word, (const void*)address);
  return word;
}

static __always_inline __u64 mixed(__u64 hash, __u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}
