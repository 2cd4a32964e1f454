#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>

#include "formats/model/dictionary_builder.h"
#include "symbolizer/code/site_table.h"
#include "symbolizer/elf/elf_module.h"
#include "symbolizer/errands.h"
#include "symbolizer/unwind/unwinder.h"

namespace corescope {

/// The dictionary being filled. Ids that were cached under another number belong to an earlier one.
struct OpenDictionary {
  DictionaryBuilder builder;
  uint64_t number = 1;
  size_t limit = SIZE_MAX;

  bool is_full() const { return builder.memory_estimate() >= limit; }
};

/// The frame of a site whose rule is known, and whose name is not yet.
inline constexpr FrameId kUnnamedFrame{UINT32_MAX};

/// Device, inode, size, and time of the last change: one file with one content.
using FileKey = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t>;

/// The names that a module is waiting for.
struct NameSearch {
  WaitPointer wait;
  bool is_for_debug_file = false;  ///< What `wait` brings replaces all names.
  bool found_debug_file = false;
  std::optional<Pid> refused_for;  ///< The process for which the debug file could not be looked for.
  std::vector<uint64_t> wanted_pages;
  MonoTime wanted_since;
  std::optional<MonoTime> failed_at;
  bool was_crowded = false;  ///< The last search found no room for its names.
};

/// A mapped file and the rule cache for it, shared by every process that maps it.
class CodeModule {
 public:
  /// With no `elf`, frames are file offsets and have no names.
  CodeModule(std::string path, std::unique_ptr<ElfModule> elf, const std::string& build_id, MemoryClaim claim,
             MonoTime now);

  /// Call before `site_at`, in each sample.
  void begin_use(const OpenDictionary& names, MonoTime now) {
    note_use(now);
    if (dictionary_number_ != names.number) forget_ids(names);
  }
  void note_use(MonoTime now) { last_used_ = std::max(last_used_, now); }
  void forget_ids(const OpenDictionary& names);

  /// Null if the offset is past what the cache can hold. Valid until the next call. Its frame may be
  /// `kUnnamedFrame`.
  const CodeSite* site_at(uint64_t file_offset, OpenDictionary& names) {
    if (file_offset >= SiteTable::kOffsetLimit) return nullptr;
    const CodeSite* known = sites_.find(static_cast<uint32_t>(file_offset));
    return known != nullptr && known->frame != kUnnamedFrame
               ? known
               : complete_site(static_cast<uint32_t>(file_offset), names);
  }

  /// For looking ahead. The last two are for a site that is not known, and the first of them is false if it
  /// has no rule to find.
  void prefetch_site(uint32_t file_offset) const { sites_.prefetch(file_offset); }
  const CodeSite* known_site(uint32_t file_offset) { return sites_.find(file_offset); }
  bool prefetch_new_site(uint32_t file_offset, LookupStep step) const;
  CodeSite* add_rule(uint32_t file_offset);

  /// For a site that was unnamed: its frame, or `kUnnamedFrame` if its name is still not at hand. The page
  /// that has the name is then wanted.
  FrameId name_site(uint32_t file_offset, OpenDictionary& names, MonoTime now);
  /// For a site whose name is not waited for: its frame, with whatever name is at hand.
  FrameId makeshift_frame(uint32_t file_offset, DictionaryBuilder& names);

  const UnwindRow& row(UnwindRule rule) const { return elf_->row(rule); }
  const std::string& path() const { return path_; }
  ElfModule* elf() const { return elf_.get(); }
  bool lacks_tables() const { return lacks_tables_; }
  size_t memory() const { return claim_.bytes() + (elf_ ? elf_->memory() : 0); }
  MonoTime last_used() const { return last_used_; }
  /// The longer a module has been in use, the longer it is expected to be used again.
  MonoTime expected_until() const { return last_used_ + std::min<Nanos>(last_used_ - first_used_, 1min); }

  FileKey file;
  NameSearch search;

 private:
  const CodeSite* complete_site(uint32_t file_offset, OpenDictionary& names);
  uint64_t named_address(uint32_t file_offset, UnwindRule rule) const;
  void try_to_name(CodeSite& site, uint64_t address, OpenDictionary& names);
  ModuleId id_in(DictionaryBuilder& names);

  SiteTable sites_;
  uint64_t dictionary_number_ = 0;
  MonoTime last_used_;
  bool lacks_tables_ = false;
  MonoTime first_used_;
  absl::flat_hash_map<uint64_t, FunctionId> functions_;
  std::optional<ModuleId> id_;
  std::string path_;
  std::string build_id_;
  std::unique_ptr<ElfModule> elf_;
  MemoryClaim claim_;
};

}  // namespace corescope
