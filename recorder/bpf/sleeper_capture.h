#pragma once

// Captures a thread that is not running, which a BPF program cannot do. It is C, since it shares its steps
// with those programs.

#include "recorder/bpf/wait_records.h"

// NOLINTBEGIN(modernize-*, readability-identifier-naming)

#ifdef __cplusplus
extern "C" {
#endif

/// What a capture needs of its caller. Each function is given `owner`.
struct sleeper_access {
  void* owner;
  /// Reads the thread's memory. If it cannot, it leaves zeros and returns a negative number.
  long (*read)(void* owner, __u64 address, void* out, __u64 size);
  /// Room for the next record. It is dropped unless it is submitted.
  void* (*reserve)(void* owner, __u64 size);
  void (*submit)(void* owner);
};

/// Submits the records that a sample of the thread at `sp` would have brought.
void capture_sleeper(const struct sleeper_access* access, const struct capture_settings* settings,
                     const struct open_wait_record* thread, __u64 sp);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*, readability-identifier-naming)
