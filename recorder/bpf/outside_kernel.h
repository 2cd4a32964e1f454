// Stands in for the kernel, so that the steps of a capture can also run in the recorder.
#pragma once

#include <linux/bpf.h>
#include <string.h>

#include "recorder/bpf/sleeper_capture.h"

#undef __always_inline
#define __always_inline inline
#define __noinline static __attribute__((unused))
#define KEEP(value) (void)(value)

/// An array has one entry that stands for all, and a hash table never has any.
#define MAP(name, kind, entries, key_type, value_type) \
  static __thread struct {                             \
    value_type value;                                  \
    char is_hash[(kind) == BPF_MAP_TYPE_LRU_HASH];     \
  } name
#define bpf_map_lookup_elem(map, key) ((void)(key), sizeof(map)->is_hash ? NULL : &(map)->value)
#define bpf_map_update_elem(map, key, value, flags) (void)(value)

static __thread const struct sleeper_access* outside;

#define bpf_probe_read_user(out, size, address) outside->read(outside->owner, (__u64)(address), out, size)
#define bpf_probe_read_kernel(out, size, address) memcpy(out, address, size)
#define bpf_ringbuf_reserve(ring, size, flags) outside->reserve(outside->owner, size)
#define bpf_ringbuf_submit(record, flags) outside->submit(outside->owner)
#define bpf_ringbuf_discard(record, flags) (void)(record)
#define bpf_ringbuf_output(ring, record, size, flags) \
  (memcpy(bpf_ringbuf_reserve(ring, size, 0), record, size), bpf_ringbuf_submit(record, 0), 0)
#define bpf_ringbuf_query(ring, what) 0U
#define bpf_get_current_pid_tgid() 0U
#define bpf_get_prandom_u32() 0U
