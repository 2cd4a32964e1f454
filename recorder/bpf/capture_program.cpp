#include "recorder/bpf/capture_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cerrno>

#include "formats/bytes/embedding.h"
#include "formats/error.h"
#include "recorder/bpf/capture_records.h"
#include "symbolizer/unwind/architecture.h"

CORESCOPE_EMBED(corescope_capture, CORESCOPE_CAPTURE_OBJECT);

namespace corescope {
namespace {

[[noreturn]] void refuse_bpf(int code) {
  if (code == EPERM) throw Error("no permission");
  if (::access("/sys/kernel/btf/vmlinux", R_OK) != 0) throw Error("the kernel has no BTF");
  throw Error("the kernel refuses the program: {}", errno_text(code));
}

python_layout layout_in(const CapturePlan& plan) {
  python_layout layout{};
  MemoryCopy{0, plan.layout}.read(0, layout);
  return layout;
}

}  // namespace

CaptureProgram::CaptureProgram(const Sizes& sizes) : object_(nullptr, bpf_object__close), sizes_(sizes) {
  if (!kCanUnwindCopies) throw Error("the program is only for x86-64");
  libbpf_set_print(nullptr);
  object_.reset(bpf_object__open_mem(corescope_capture_bytes, corescope_capture_size, nullptr));
  if (!object_) refuse_bpf(errno);
  bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), "ring"),
                           static_cast<uint32_t>(sizes.ring));
  if (const int outcome = bpf_object__load(object_.get()); outcome != 0) refuse_bpf(-outcome);
  program_ = bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "capture"));
  ring_ = CaptureRing::map(map_named("ring"), sizes.ring);
  if (!ring_) refuse_bpf(errno);
  write_settings();
  // The ring itself is readable whenever it holds anything.
  wakeups_ = File(::epoll_create1(EPOLL_CLOEXEC));
  epoll_event edge{EPOLLIN | EPOLLET, {}};
  if (::epoll_ctl(wakeups_.descriptor(), EPOLL_CTL_ADD, map_named("ring"), &edge) != 0) refuse_bpf(errno);
}

int CaptureProgram::map_named(const char* name) const {
  return bpf_object__find_map_fd_by_name(object_.get(), name);
}

void CaptureProgram::write_settings() const {
  const uint32_t only = 0;
  const capture_settings settings{sizes_.usual_stack,
                                  sizes_.copies_deep_stacks ? uint32_t{CAPTURE_DEEPEST} : sizes_.usual_stack,
                                  static_cast<uint32_t>(sizes_.ring), generation_};
  bpf_map_update_elem(map_named("settings"), &only, &settings, BPF_ANY);
}

bool CaptureProgram::take_wakeup() const {
  epoll_event event{};
  return ::epoll_wait(wakeups_.descriptor(), &event, 1, 0) > 0;
}

size_t CaptureProgram::memory(size_t cpus) const {
  // A hash table's entry has about this much beside its key and value.
  constexpr size_t kEntryOverhead = 72;
  size_t bytes = sizes_.ring;
  for (const bpf_map* map = nullptr; (map = bpf_object__next_map(object_.get(), map)) != nullptr;) {
    const size_t entry = bpf_map__key_size(map) + bpf_map__value_size(map);
    if (bpf_map__type(map) == BPF_MAP_TYPE_ARRAY) bytes += bpf_map__max_entries(map) * entry;
    if (bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY) bytes += cpus * entry;
    if (bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH)
      bytes += bpf_map__max_entries(map) * (entry + kEntryOverhead);
  }
  return bytes;
}

void CaptureProgram::learn_build(const CapturePlan& plan) {
  const python_layout layout = layout_in(plan);
  if (plan.dynamic_section != 0)
    bpf_map_update_elem(map_named("pythons"), &plan.dynamic_section, &layout, BPF_ANY);
}

void CaptureProgram::learn_image(const ImageId& id, const CapturePlan& plan, uint64_t bias) {
  const image_key key{id[0], id[1], id[2]};
  image known{layout_in(plan)};
  known.python.runtime += bias;
  known.python.code_type += bias;
  bpf_map_update_elem(map_named("images"), &key, &known, BPF_ANY);
}

void CaptureProgram::send_code_again() {
  ++generation_;
  write_settings();
}

}  // namespace corescope
