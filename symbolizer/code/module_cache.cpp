#include "symbolizer/code/module_cache.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <mutex>

#include "formats/bytes/hashing.h"

namespace corescope {
namespace {

constexpr Nanos kKeptUnused = 30min;
constexpr Nanos kKeptUnread = 20s;
/// Modules that are not in use hold at most this, however large the share.
constexpr size_t kIdleModuleBytes = size_t{64} << 20;
/// Reading less than this takes about a millisecond, and is done even when errands are out of time.
constexpr uint64_t kCheapBytes = uint64_t{1} << 20;
/// Another process's errand may hang for a reason of that process's own, so it is trusted only this long.
constexpr Nanos kSharedSearchPatience = 250ms;
constexpr Nanos kRestAfterFailure = 1s;

FileKey key_of_file(const File& file) {
  const struct stat status = file.status();
  return {status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

uint64_t place_of(const MmapRecord& record) {
  return uint64_t{record.identity.device_major} << 32 | record.identity.device_minor;
}

std::unique_ptr<ElfFile> open_debug_file(Machine& machine, const DebugLink& link, Pid pid) {
  return find_debug_file(link, [&](const std::string& path) {
    File debug = pid == kOwnRoot ? File() : machine.open_in_root(pid, path);
    return debug ? std::move(debug) : machine.open_in_root(kOwnRoot, path);
  });
}

/// It is not the same as ours, and has to be read from its process.
bool is_32_bit_vdso(const MmapRecord& record) {
  return record.path == "[vdso]" && record.start <= UINT32_MAX;
}

CodeModule* attach(Mapping& mapping, const std::shared_ptr<CodeModule>& module) {
  mapping.owner = module;
  mapping.wanted_since.reset();
  mapping.search.reset();
  return mapping.module = module.get();
}

}  // namespace

/// The files that are in the cache or being read into it, so that errands read none twice.
class ModuleCache::KnownFiles {
 public:
  /// False if it is there already.
  bool add(const FileKey& key) {
    const std::scoped_lock lock(mutex_);
    return keys_.insert(key).second;
  }
  void remove(const FileKey& key) {
    const std::scoped_lock lock(mutex_);
    keys_.erase(key);
  }

 private:
  std::mutex mutex_;
  absl::flat_hash_set<FileKey> keys_;
};

struct ModuleCache::Found {
  enum class Outcome : uint8_t { no_file, known, read, too_costly };
  Outcome outcome = Outcome::no_file;
  FileKey key;
  std::unique_ptr<ElfModule> elf;  ///< Null for a file that is not ELF.
};

ModuleCache::ModuleCache(Machine& machine, Errands& errands, size_t most_bytes)
    : machine_(machine),
      errands_(errands),
      share_(std::make_shared<MemoryShare>(most_bytes)),
      known_(std::make_shared<KnownFiles>()) {}

ModuleCache::IdentityKey ModuleCache::key_of(const MmapRecord& record) {
  const FileIdentity& identity = record.identity;
  return {identity.device_major, identity.device_minor, identity.inode, identity.generation,
          identity.inode != 0 ? "" : record.path + identity.build_id};
}

CodeModule* ModuleCache::module_of(const std::shared_ptr<Mapping>& mapping, const std::vector<Pid>& lineage,
                                   MonoTime time, Attempt& attempt) {
  now_ = std::max(now_, time);
  const MmapRecord& record = mapping->record;
  if (!record.path.starts_with('/') && !is_32_bit_vdso(record))
    return attach(*mapping, special(record, record.path == "[vdso]"));
  Identified& known = identified_[key_of(record)];
  if (const auto module = known.module.lock(); module && known.unchanged.contains(mapping->mapped_at))
    return attach(*mapping, module);

  const MonoTime now = machine_.now();
  if (!mapping->wanted_since) mapping->wanted_since = now;
  Nanos waited = now - *mapping->wanted_since;
  WaitPointer wait;
  if (is_running(mapping->search)) {
    wait = mapping->search;
  } else if (is_running(known.search) && now - known.search->since < kSharedSearchPatience) {
    wait = known.search;
  } else if (now >= known.resting_until && (!known.is_costly || errands_.has_time())) {
    wait = mapping->search = start_search(mapping, lineage, now);
    if (!wait) waited = kErrandDeadline;
    if (wait && !is_running(known.search)) known.search = wait;
  }
  return attempt.await(wait, waited, record.path) ? nullptr : special(record, false).get();
}

ModuleCache::Found ModuleCache::read_vdso(const MmapRecord& record, Pid pid, Machine& machine,
                                          KnownFiles& known) {
  constexpr uint64_t kLargest = uint64_t{64} << 10;
  std::string image(std::min(record.length, kLargest), '\0');
  if (machine.read_memory(pid, record.start, image) != MemoryAccess::read) return {};
  const FileKey key{0, stable_hash(image), 0, 0, 0};
  if (!known.add(key)) return {Found::Outcome::known, key};
  const auto elf = ElfFile::from_image(std::move(image));
  return {Found::Outcome::read, key,
          elf ? std::make_unique<ElfModule>(*elf, "", std::make_shared<MemoryShare>()) : nullptr};
}

WaitPointer ModuleCache::start_search(const std::shared_ptr<Mapping>& mapping,
                                      const std::vector<Pid>& lineage, MonoTime now) {
  const auto search = [record = mapping->record, mapped_at = mapping->mapped_at, lineage, known = known_,
                       share = share_, has_time = errands_.has_time()](Machine& machine) -> Found {
    if (is_32_bit_vdso(record)) return read_vdso(record, lineage.front(), machine, *known);
    File file = machine.open_mapped(record, mapped_at, lineage);
    if (!file) return {};
    const FileKey key = key_of_file(file);
    if (!known->add(key)) return {Found::Outcome::known, key};
    const auto elf = ElfFile::open(std::move(file));
    if (elf && !has_time && ElfModule::bytes_to_read(*elf, *share) > kCheapBytes) {
      known->remove(key);
      return {Found::Outcome::too_costly, key};
    }
    return {Found::Outcome::read, key, elf ? std::make_unique<ElfModule>(*elf, record.path, share) : nullptr};
  };
  return send_errand(errands_, place_of(mapping->record), now, search,
                     [this, mapping, pid = lineage.front(), now](Found found) {
                       take(std::move(found), *mapping, pid, now);
                     });
}

void ModuleCache::take(Found found, Mapping& mapping, Pid pid, MonoTime asked_at) {
  if (found.outcome == Found::Outcome::no_file) {
    attach(mapping, special(mapping.record, false));
    return;
  }
  Identified& known = identified_[key_of(mapping.record)];
  known.is_costly = found.outcome == Found::Outcome::too_costly;
  if (found.outcome == Found::Outcome::read) {
    if (found.elf && !std::exchange(known.has_made_room, true) && make_room_for(*found.elf)) {
      known_->remove(found.key);
      return;
    }
    (files_[found.key] = make_module(mapping.record, std::move(found.elf), pid))->file = found.key;
  }
  const auto cached = files_.find(found.key);
  if (cached == files_.end()) {
    // Another errand is still reading it, or there is no time to.
    constexpr Nanos kLookAgainAfter = 50ms;
    known.resting_until = machine_.now() + kLookAgainAfter;
    return;
  }
  const MonoInterval unchanged{mapping.mapped_at, asked_at};
  known.unchanged =
      known.module.lock() == cached->second ? unchanged.joined_with(known.unchanged) : unchanged;
  known.module = cached->second;
  attach(mapping, cached->second)->note_use(now_);
  if (found.outcome == Found::Outcome::read) keep_headroom();
}

std::shared_ptr<CodeModule> ModuleCache::make_module(const MmapRecord& record, std::unique_ptr<ElfModule> elf,
                                                     Pid pid) {
  auto module = std::make_shared<CodeModule>(record.path, std::move(elf), record.identity.build_id,
                                             MemoryClaim(share_), now_);
  if (module->elf() != nullptr && module->elf()->wants_debug_file()) start_debug_search(module, pid);
  return module;
}

void ModuleCache::start_debug_search(const std::shared_ptr<CodeModule>& module, Pid pid) {
  const auto search = [link = module->elf()->debug_link(), pid, share = share_](Machine& machine) {
    const auto debug = open_debug_file(machine, link, pid);
    return debug ? ElfSymbols(*debug, share) : ElfSymbols();
  };
  module->search.is_for_debug_file = true;
  module->search.wait = send_errand(errands_, Errand::kDebugFiles, machine_.now(), search,
                                    [this, weak = std::weak_ptr(module)](ElfSymbols symbols) {
                                      const auto alive = weak.lock();
                                      if (!alive || !symbols.lists_all_functions()) return;
                                      alive->elf()->symbols() = std::move(symbols);
                                      alive->search.found_debug_file = true;
                                      keep_headroom();
                                    });
  module->search.refused_for = module->search.wait ? std::nullopt : std::optional(pid);
}

bool ModuleCache::await_names(const std::shared_ptr<CodeModule>& module, const Mapping& mapping,
                              const std::vector<Pid>& lineage, MonoTime time, Attempt& attempt) {
  NameSearch& search = module->search;
  now_ = std::max(now_, time);
  const MonoTime now = machine_.now();
  if (is_running(search.wait)) return attempt.await(search.wait, now, module->path());
  if (search.failed_at && time < *search.failed_at + kRestAfterFailure) {
    attempt.note(DegradationCause::memory, module->path());
    return false;
  }
  if (!errands_.has_time()) return attempt.await(nullptr, now - search.wanted_since, module->path());
  start_page_search(module, mapping, lineage);
  return attempt.await(search.wait, now, module->path());
}

void ModuleCache::start_page_search(const std::shared_ptr<CodeModule>& module, const Mapping& mapping,
                                    const std::vector<Pid>& lineage) {
  NameSearch& search = module->search;
  ElfSymbols& held = module->elf()->symbols();
  if (held.memory() > share_->limit() / 4) held.forget();
  std::vector<uint64_t> pages = std::exchange(search.wanted_pages, {});
  std::erase_if(pages, [&held](uint64_t page) { return held.covers(page << ElfSymbols::kPageShift); });
  const auto link = search.found_debug_file ? std::optional(module->elf()->debug_link()) : std::nullopt;
  const auto read = [pages, link, record = mapping.record, mapped_at = mapping.mapped_at, lineage,
                     key = module->file, share = share_](Machine& machine) -> std::optional<SymbolTable> {
    const auto elf = link ? open_debug_file(machine, *link, lineage.front())
                          : ElfFile::open(machine.open_mapped(record, mapped_at, lineage));
    if (!elf || (!link && key_of_file(elf->file()) != key)) return std::nullopt;
    return ElfSymbols::read_pages(*elf, pages, share);
  };
  search.is_for_debug_file = false;
  search.wait =
      send_errand(errands_, link ? Errand::kDebugFiles : place_of(mapping.record), machine_.now(), read,
                  [this, weak = std::weak_ptr(module), pages](std::optional<SymbolTable> table) {
                    if (const auto alive = weak.lock()) take_pages(*alive, pages, std::move(table));
                    table.reset();
                    shrink_to(share_->limit() / 3 * 2);
                  });
}

void ModuleCache::take_pages(CodeModule& module, std::span<const uint64_t> pages,
                             std::optional<SymbolTable> table) {
  const bool was_crowded = std::exchange(module.search.was_crowded, table && table->has_left_out());
  if (table && !table->has_left_out()) {
    module.elf()->symbols().add_pages(pages, std::move(*table));
    return;
  }
  table.reset();
  if (module.search.was_crowded && !was_crowded) {
    // Other errands may have had the room for a moment, so the samples wait for one more try.
    if (!shrink_to(share_->limit() / 3 * 2)) forget_names_for(share_->limit() / 3);
  } else {
    module.search.failed_at = now_;
  }
}

std::shared_ptr<CodeModule> ModuleCache::special(const MmapRecord& mapping, bool native_vdso) {
  auto& module = specials_[{mapping.path, mapping.identity.build_id, native_vdso}];
  if (!module) {
    const auto image = native_vdso ? ElfFile::from_image(machine_.vdso_image()) : nullptr;
    // It has no file to read pages from, and is tiny, so it is outside the share.
    module = make_module(
        mapping, image ? std::make_unique<ElfModule>(*image, "", std::make_shared<MemoryShare>()) : nullptr,
        kOwnRoot);
  }
  module->note_use(now_);
  return module;
}

void ModuleCache::forget_ids(const OpenDictionary& names) {
  for (const auto& [key, module] : files_) module->forget_ids(names);
  for (const auto& [key, module] : specials_) module->forget_ids(names);
}

template <class Predicate>
void ModuleCache::drop_if(const Predicate& predicate) {
  absl::erase_if(files_, [&](const auto& entry) {
    const bool drops = predicate(*entry.second);
    if (drops) known_->remove(entry.first);
    return drops;
  });
  absl::erase_if(specials_, [&](const auto& entry) { return predicate(*entry.second); });
}

bool ModuleCache::shrink_to(size_t bytes) {
  // Samples are named up to this long after they were taken.
  constexpr Nanos kNamingLag = 1s;
  if (share_->used() <= bytes) return true;
  std::vector<std::pair<MonoTime, size_t>> idle;
  const auto list = [&](const auto& modules) {
    for (const auto& [key, module] : modules) {
      if (module->expected_until() < now_ - kNamingLag)
        idle.emplace_back(module->expected_until(), module->memory());
    }
  };
  list(files_);
  list(specials_);
  std::ranges::sort(idle);
  MonoTime until = MonoTime::min();
  for (size_t used = share_->used(); const auto& [expected, memory] : idle) {
    if (used <= bytes) break;
    used -= std::min(used, memory);
    until = expected;
  }
  drop_if([until](const CodeModule& module) { return module.expected_until() <= until; });
  return share_->used() <= bytes;
}

bool ModuleCache::make_room_for(const ElfModule& elf) {
  const size_t bytes = elf.lacking_bytes();
  return bytes != 0 && bytes <= share_->limit() / 3 * 2 &&
         (shrink_to(share_->limit() - bytes) || forget_names_for(bytes));
}

void ModuleCache::keep_headroom() {
  shrink_to(std::min(share_->limit() / 3 * 2, kIdleModuleBytes));
  forget_names_for(share_->limit() / 6);
}

bool ModuleCache::forget_names_for(size_t room) {
  while (share_->room() < room) {
    // Fewer names than this are not worth reading again page by page.
    size_t most = kCheapBytes / 4;
    ElfSymbols* largest = nullptr;
    for (const auto& [key, module] : files_) {
      if (module->elf() == nullptr || module->elf()->symbols().memory() <= most) continue;
      largest = &module->elf()->symbols();
      most = largest->memory();
    }
    if (largest == nullptr) return false;
    largest->forget();
  }
  return true;
}

void ModuleCache::trim(MonoTime now) {
  now_ = std::max(now_, now);
  const size_t room = share_->room();
  drop_if([&](const CodeModule& module) {
    if (module.elf() == nullptr) return module.last_used() < now - kKeptUnread;
    // It is read again when it is next sampled, and then whole.
    return module.last_used() < now - kKeptUnused ||
           (module.lacks_tables() && module.elf()->lacking_bytes() <= room / 4 * 3);
  });
  keep_headroom();
  for (const auto& [key, module] : files_) {
    if (module->search.refused_for && !is_running(module->search.wait))
      start_debug_search(module, *module->search.refused_for);
  }
  absl::erase_if(identified_, [&](const auto& entry) {
    return entry.second.unchanged.end < now - kKeptUnread && !is_running(entry.second.search);
  });
}

}  // namespace corescope
