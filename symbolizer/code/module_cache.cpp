#include "symbolizer/code/module_cache.h"

#include <algorithm>

namespace corescope {
namespace {

constexpr Nanos kKeptUnused = 30min;
constexpr size_t kModuleBudgetBytes = size_t{64} << 20;
/// Even over budget: reading a busy program's tables again and again would cost more than it saves.
constexpr Nanos kAlwaysKept = 20s;

}  // namespace

std::shared_ptr<CodeModule> ModuleCache::module_of(const MmapRecord& mapping, MonoTime mapped_at,
                                                   std::span<const Pid> lineage) {
  if (!mapping.path.starts_with('/')) {
    // A 32-bit process has another vDSO than ours.
    return special(mapping, mapping.path == "[vdso]" && mapping.start > UINT32_MAX);
  }
  const FileIdentity& identity = mapping.identity;
  Verified& verified =
      verified_[{identity.device_major, identity.device_minor, identity.inode, identity.generation,
                 identity.inode != 0 ? "" : mapping.path + identity.build_id}];
  if (auto module = verified.module.lock(); module && verified.unchanged.contains(mapped_at)) return module;

  const MonoTime now = machine_.now();
  File file = machine_.open_mapped(mapping, mapped_at, lineage);
  if (!file) return special(mapping, false);
  auto module = load(std::move(file), mapping.path, lineage.front());
  verified = {module, {mapped_at, now}};
  return module;
}

std::shared_ptr<CodeModule> ModuleCache::load(File file, const std::string& path, Pid pid) {
  const struct stat status = file.status();
  auto& module =
      files_[{status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec}];
  if (module) return module;
  const auto open = [&](const std::string& debug_path) {
    File debug = machine_.open_in_root(pid, debug_path);
    return debug ? std::move(debug) : machine_.open_in_root(kOwnRoot, debug_path);
  };
  module = std::make_shared<CodeModule>(path, ElfModule::load(std::move(file), path, open));
  return module;
}

std::shared_ptr<CodeModule> ModuleCache::special(const MmapRecord& mapping, bool native_vdso) {
  auto& module = specials_[{mapping.path, mapping.identity.build_id, native_vdso}];
  if (module) return module;
  const auto open = [&](const std::string& debug_path) {
    return machine_.open_in_root(kOwnRoot, debug_path);
  };
  module = std::make_shared<CodeModule>(
      mapping.path, native_vdso ? ElfModule::from_image(machine_.vdso_image(), open) : nullptr,
      mapping.identity.build_id);
  return module;
}

void ModuleCache::trim(MonoTime now) {
  std::vector<std::pair<MonoTime, size_t>> uses;
  uses.reserve(files_.size());
  for (const auto& [key, module] : files_) uses.emplace_back(module->last_used(), module->memory());
  std::ranges::sort(uses, std::greater());
  MonoTime oldest_kept = now - kKeptUnused;
  size_t bytes = 0;
  for (const auto& [last_used, memory] : uses) {
    bytes += memory;
    if (bytes <= kModuleBudgetBytes) continue;
    oldest_kept = std::clamp(last_used + 1ns, oldest_kept, now - kAlwaysKept);
    break;
  }
  absl::erase_if(files_, [&](const auto& entry) { return entry.second->last_used() < oldest_kept; });
  absl::erase_if(specials_, [&](const auto& entry) { return entry.second->last_used() < now - kAlwaysKept; });
  absl::erase_if(verified_,
                 [&](const auto& entry) { return entry.second.unchanged.end < now - kAlwaysKept; });
}

}  // namespace corescope
