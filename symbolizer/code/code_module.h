#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>

#include "formats/model/dictionary_builder.h"
#include "symbolizer/code/site_table.h"
#include "symbolizer/elf/elf_module.h"
#include "symbolizer/unwind/unwinder.h"

namespace corescope {

/// The dictionary being filled. Ids that were cached under another number belong to an earlier one.
struct OpenDictionary {
  DictionaryBuilder builder;
  uint64_t number = 1;
};

/// A mapped file and the rule cache for it, shared by every process that maps it.
class CodeModule {
 public:
  /// With no `elf`, frames are file offsets and have no names.
  CodeModule(std::string path, std::unique_ptr<ElfModule> elf, const std::string& build_id = {})
      : path_(std::move(path)), build_id_(elf ? elf->build_id() : build_id), elf_(std::move(elf)) {}

  /// Call before `site_at`, in each sample.
  void begin_use(const OpenDictionary& names, MonoTime now) {
    last_used_ = now;
    if (dictionary_number_ != names.number) forget_ids(names);
  }

  /// Null if the offset is past what the cache can hold. Valid until the next call.
  const CodeSite* site_at(uint64_t file_offset, DictionaryBuilder& names) {
    if (file_offset >= SiteTable::kOffsetLimit) return nullptr;
    const CodeSite* known = sites_.find(static_cast<uint32_t>(file_offset));
    return known != nullptr ? known : add_site(static_cast<uint32_t>(file_offset), names);
  }

  const UnwindRow& row(UnwindRule rule) const { return elf_->row(rule); }
  bool readable() const { return elf_ != nullptr; }
  MonoTime last_used() const { return last_used_; }
  size_t memory() const;

 private:
  void forget_ids(const OpenDictionary& names);
  const CodeSite* add_site(uint32_t file_offset, DictionaryBuilder& names);

  SiteTable sites_;
  uint64_t dictionary_number_ = 0;
  MonoTime last_used_;
  absl::flat_hash_map<uint64_t, FunctionId> functions_;
  std::optional<ModuleId> id_;
  std::string path_;
  std::string build_id_;
  std::unique_ptr<ElfModule> elf_;
};

}  // namespace corescope
