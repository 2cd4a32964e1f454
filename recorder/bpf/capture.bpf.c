// Runs at each sample, and captures its user side. It keeps every sample.

#include "recorder/bpf/user_side.bpf.h"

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
  capture_user_side(sample, task, mm);
  return keep_sample;
}
