#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <tuple>

#include "symbolizer/code/code_module.h"
#include "symbolizer/machine.h"

namespace corescope {

/// Finds the module behind a mapping, reading each file once.
class ModuleCache {
 public:
  explicit ModuleCache(Machine& machine) : machine_(machine) {}

  /// Never null: a file that cannot be had, or is no longer the one that was mapped, gives a module with
  /// no names.
  std::shared_ptr<CodeModule> module_of(const MmapRecord& mapping, MonoTime mapped_at,
                                        std::span<const Pid> lineage);

  /// Drops modules that have been out of use for long, and the least recently used while over budget.
  void trim(MonoTime now);

 private:
  /// Device, inode, size, and time of the last change.
  using FileKey = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t>;
  using IdentityKey = std::tuple<uint32_t, uint32_t, uint64_t, uint64_t, std::string>;

  /// Any mapping of the same identity made in this time is of the same contents, with no need to look.
  struct Verified {
    std::weak_ptr<CodeModule> module;
    MonoInterval unchanged;
  };

  std::shared_ptr<CodeModule> load(File file, const std::string& path, Pid pid);
  std::shared_ptr<CodeModule> special(const MmapRecord& mapping, bool native_vdso);

  Machine& machine_;
  absl::flat_hash_map<FileKey, std::shared_ptr<CodeModule>> files_;
  absl::flat_hash_map<std::tuple<std::string, std::string, bool>, std::shared_ptr<CodeModule>> specials_;
  absl::flat_hash_map<IdentityKey, Verified> verified_;
};

}  // namespace corescope
