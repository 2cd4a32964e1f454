// Runs at each sample, and captures what the kernel's own record cannot: only the used part of the stack but
// all of it, the stack that a thread has left, and Python's frames. It only reads, and keeps every sample.

#include "recorder/bpf/images.bpf.h"
#include "recorder/bpf/python.bpf.h"

/// The kernel lends its helpers for reading memory only to programs under a licence that goes with the GPL.
const char licence[] SEC("license") = "Dual MIT/GPL";

MAP(last_wakeup, BPF_MAP_TYPE_ARRAY, 1, __u32, __u64);

static __always_inline __u64 user_sp(struct task_struct* task) {
  const struct pt_regs* registers;
  if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs)) {
    registers = (const struct pt_regs*)bpf_task_pt_regs(bpf_get_current_task_btf());
  } else {
    // Before Linux 5.15. They end the task's kernel stack.
    const __u64 kernel_stack_bytes = 16 << 10;
    registers = BPF_CORE_READ(task, stack) + kernel_stack_bytes - bpf_core_type_size(struct pt_regs);
  }
  return BPF_CORE_READ(registers, sp);
}

/// The recorder drains on a timer, and is woken at most this often in between.
static __always_inline void wake_recorder(__u64 now) {
  const __u64 shortest_pause = 2 * 1000 * 1000;
  const __u32 zero = 0;
  __u64* last = bpf_map_lookup_elem(&last_wakeup, &zero);
  if (!last || now - *last < shortest_pause) return;
  *last = now;
  void* nothing = bpf_ringbuf_reserve(&ring, 8, 0);
  if (nothing) bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
}

static __always_inline struct image* image_of(const struct image_key* key) {
  static const struct image unknown;
  struct image* image = bpf_map_lookup_elem(&images, key);
  if (image) return image;
  bpf_map_update_elem(&images, key, &unknown, BPF_NOEXIST);
  return bpf_map_lookup_elem(&images, key);
}

static __always_inline void copy_native_stacks(struct sample* sample, struct task_struct* task,
                                               __u64 start_stack) {
  const __u64 sp = sample->header.sp;
  const __u64 top = top_of_stack(sp, start_stack, sample->thread_pointer);
  const __u64 signal_stack = BPF_CORE_READ(task, sas_ss_sp);
  const __u64 signal_bytes = signal_stack ? BPF_CORE_READ(task, sas_ss_size) : 0;
  const __u64 left_at = sp - signal_stack < signal_bytes ? interrupted_sp(signal_stack + signal_bytes) : 0;
  copy_stack(sample, CAPTURE_STACK, sp, left_at ? signal_stack + signal_bytes : top);
  if (left_at)
    copy_stack(sample, CAPTURE_OTHER_STACK, left_at,
               top_of_stack(left_at, start_stack, sample->thread_pointer));
}

SEC("perf_event")
int capture(void* context) {
  const int keep_sample = 1;
  const __u32 zero = 0;
  struct task_struct* task = (struct task_struct*)bpf_get_current_task();
  struct mm_struct* mm = BPF_CORE_READ(task, mm);
  if (!mm) return keep_sample;
  struct sample* sample = current_sample();
  const struct capture_settings* chosen = bpf_map_lookup_elem(&settings, &zero);
  if (!sample || !chosen) return keep_sample;
  const __u64 sp = user_sp(task);
  sample->settings = *chosen;
  const __u64 now = bpf_ktime_get_ns();
  const __u64 pause = now - sample->header.time;
  sample->header = (struct capture_header){now, sp, bpf_get_smp_processor_id()};
  sample->header.pause = pause >> 32 ? ~0U : pause;
  sample->thread_pointer = BPF_CORE_READ(task, thread.fsbase);

  const struct image_key key = {BPF_CORE_READ(mm, start_stack), BPF_CORE_READ(mm, start_code),
                                BPF_CORE_READ(mm, end_code)};
  // A process has no thread pointer until its loader has run, nor if it has 32 bits.
  struct image* image = sample->thread_pointer ? image_of(&key) : 0;
  int is_news = 0;
  __u32 go_slot = 0;
  if (image) {
    // A program that is still starting may look different soon, so it is examined again, ever more rarely.
    const __u32 count = ++image->samples;
    if (!image->go_slot && !image->python.runtime && !(count & (count - 1)))
      is_news = examine(image, &key, task, mm, sample);
    go_slot = image->go_slot;
    if (image->python.runtime) {
      sample->python = image->python;
      const int outcome = capture_python_frames();
      // Without its frames, the stack would pass for whole.
      if (outcome == PYTHON_NO_ROOM) return keep_sample;
      // The recorder has described the program that the process ran before.
      if (outcome == PYTHON_NOT_THERE) image->python.runtime = image->samples = 0;
    }
  }
  if (!go_slot || !copy_go_stacks(sample->thread_pointer - go_slot, sp, key.start_stack))
    copy_native_stacks(sample, task, key.start_stack);
  if (is_news || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > sample->settings.ring_bytes / 8 * 5)
    wake_recorder(sample->header.time);
  return keep_sample;
}
