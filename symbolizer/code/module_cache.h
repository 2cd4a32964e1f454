#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <tuple>

#include "symbolizer/code/code_module.h"
#include "symbolizer/process/address_space.h"

namespace corescope {

/// Finds the module behind a mapping, reading each file once and within a share of memory. All reading is
/// done in errands.
class ModuleCache {
 public:
  ModuleCache(Machine& machine, Errands& errands, size_t most_bytes);

  /// For a mapping with no module, in a sample at `time`. Null if the sample is to wait. Otherwise the
  /// mapping now has its module, or else the result stands in for this once. A file that cannot be had, or is
  /// no longer the one that was mapped, gives a module with no names.
  CodeModule* module_of(const std::shared_ptr<Mapping>& mapping, const std::vector<Pid>& lineage,
                        MonoTime time, Attempt& attempt);

  /// For a module that has unnamed sites. True if the sample is to wait for their names.
  bool await_names(const std::shared_ptr<CodeModule>& module, const Mapping& mapping,
                   const std::vector<Pid>& lineage, MonoTime time, Attempt& attempt);

  /// Frees the sites of all modules, once they belong to an earlier dictionary.
  void forget_ids(const OpenDictionary& names);

  /// Drops modules that have been out of use for long.
  void trim(MonoTime now);

  size_t memory() const { return share_->used(); }

 private:
  class KnownFiles;
  struct Found;
  using IdentityKey = std::tuple<uint32_t, uint32_t, uint64_t, uint64_t, std::string>;

  /// What is known of the file that the kernel reports under one identity.
  struct Identified {
    std::weak_ptr<CodeModule> module;
    /// Any mapping that was made in this time is of the same contents, with no need to look.
    MonoInterval unchanged;
    WaitPointer search;  ///< The latest, whichever mapping it is for.
    MonoTime resting_until;
    bool is_costly = false;
    bool has_made_room = false;
  };

  static IdentityKey key_of(const MmapRecord& record);
  static Found read_vdso(const MmapRecord& record, Pid pid, Machine& machine, KnownFiles& known);
  WaitPointer start_search(const std::shared_ptr<Mapping>& mapping, const std::vector<Pid>& lineage,
                           MonoTime now);
  void take(Found found, Mapping& mapping, Pid pid, MonoTime asked_at);
  std::shared_ptr<CodeModule> make_module(const MmapRecord& record, std::unique_ptr<ElfModule> elf, Pid pid);
  void start_debug_search(const std::shared_ptr<CodeModule>& module, Pid pid);
  void start_page_search(const std::shared_ptr<CodeModule>& module, const Mapping& mapping,
                         const std::vector<Pid>& lineage);
  void take_pages(CodeModule& module, std::span<const uint64_t> pages, std::optional<SymbolTable> table);
  std::shared_ptr<CodeModule> special(const MmapRecord& mapping, bool native_vdso);

  /// Drops idle modules, the least promising first, until at most `bytes` are in use. False if that fails.
  bool shrink_to(size_t bytes);
  /// True if there is now the room to read what a module has had to leave out.
  bool make_room_for(const ElfModule& elf);
  /// Keeps room for the next file, if need be at the cost of busy modules' names.
  void keep_headroom();
  /// Takes the names of busy modules, the most first, until there is that much room. False if that fails.
  bool forget_names_for(size_t room);
  template <class Predicate>
  void drop_if(const Predicate& predicate);

  Machine& machine_;
  Errands& errands_;
  std::shared_ptr<MemoryShare> share_;
  std::shared_ptr<KnownFiles> known_;
  MonoTime now_;  ///< That of the latest sample.
  absl::flat_hash_map<FileKey, std::shared_ptr<CodeModule>> files_;
  absl::flat_hash_map<std::tuple<std::string, std::string, bool>, std::shared_ptr<CodeModule>> specials_;
  absl::flat_hash_map<IdentityKey, Identified> identified_;
};

}  // namespace corescope
