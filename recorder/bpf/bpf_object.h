#pragma once

#include <memory>
#include <string_view>

struct bpf_map;
struct bpf_object;
struct bpf_program;

namespace corescope {

/// Throws the `Error` that says why this host refuses BPF, for an errno.
[[noreturn]] void refuse_bpf(int code);

/// The programs and maps of one compiled file. Nothing is pinned, so they leave the kernel with this.
class BpfObject {
 public:
  /// Both throw as `refuse_bpf` does.
  explicit BpfObject(std::string_view bytes);
  void load();

  bpf_map* map(const char* name) const;
  bpf_program* program(const char* name) const;
  int descriptor_of(const char* map_name) const;

  /// Before loading: takes the arrays, hash tables and ring that `other` has under the same names.
  void share_maps_of(const BpfObject& other);

  /// What the kernel holds for its own tables on a host with that many CPUs.
  size_t memory(size_t cpus) const;

 private:
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  const BpfObject* lender_ = nullptr;
};

}  // namespace corescope
