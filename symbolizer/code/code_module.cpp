#include "symbolizer/code/code_module.h"

namespace corescope {

CodeModule::CodeModule(std::string path, std::unique_ptr<ElfModule> elf, const std::string& build_id,
                       MemoryClaim claim, MonoTime now)
    : last_used_(now),
      lacks_tables_(elf && elf->lacking_bytes() != 0),
      first_used_(now),
      path_(std::move(path)),
      build_id_(elf ? elf->build_id() : build_id),
      elf_(std::move(elf)),
      claim_(std::move(claim)) {
  // The path is also in the cache's keys and in the places of the debug file.
  constexpr size_t kCopiesOfPath = 6;
  claim_.resize(2 * (sizeof *this + sizeof(ElfModule)) + (kCopiesOfPath * path_.size()));
}

void CodeModule::forget_ids(const OpenDictionary& names) {
  dictionary_number_ = names.number;
  sites_ = {};
  functions_ = decltype(functions_)();
  id_.reset();
}

ModuleId CodeModule::id_in(DictionaryBuilder& names) {
  if (!id_) id_ = names.intern_module({ModuleKind::elf, path_, build_id_});
  return *id_;
}

bool CodeModule::prefetch_new_site(uint32_t file_offset, LookupStep step) const {
  const auto address = elf_ ? elf_->address_of(file_offset) : std::nullopt;
  if (address) elf_->prefetch(*address, step);
  return address.has_value();
}

CodeSite* CodeModule::add_rule(uint32_t file_offset) {
  const auto address = elf_ ? elf_->address_of(file_offset) : std::nullopt;
  return sites_.add(file_offset, {address ? elf_->rule_at(*address) : UnwindRule{}, kUnnamedFrame});
}

const CodeSite* CodeModule::complete_site(uint32_t file_offset, OpenDictionary& names) {
  CodeSite* site = sites_.find(file_offset);
  if (site == nullptr) site = add_rule(file_offset);
  if (elf_ && elf_->address_of(file_offset)) {
    try_to_name(*site, named_address(file_offset, site->rule), names);
  } else {
    const ModuleId unread = names.builder.intern_module({ModuleKind::unread, path_, build_id_});
    site->frame = names.builder.add_frame(names.builder.intern_function(unread, 0, ""), file_offset);
  }
  return site;
}

uint64_t CodeModule::named_address(uint32_t file_offset, UnwindRule rule) const {
  // A handler returns to the first byte of the signal trampoline, so the byte before it names nothing.
  const bool trampoline = rule.kind == UnwindRule::Kind::row && row(rule).signal_frame;
  return elf_->address_of(file_offset).value_or(0) + (trampoline ? 1 : 0);
}

void CodeModule::try_to_name(CodeSite& site, uint64_t address, OpenDictionary& names) {
  const bool must_wait =
      (search.is_for_debug_file && is_running(search.wait)) || !elf_->can_name(address) || names.is_full();
  // A walk does not wait for names, so what the file exports has to show an unmarked root.
  if (must_wait && !may_hold_unmarked_roots(path_)) return;
  const Symbol symbol = elf_->function_at(address);
  if (is_unmarked_root(symbol.name)) site.rule = {UnwindRule::Kind::root};
  if (must_wait) return;
  const auto [function, added] = functions_.try_emplace(symbol.start);
  if (added)
    function->second = names.builder.intern_function(id_in(names.builder), symbol.start, symbol.name);
  site.frame = names.builder.add_frame(function->second, address);
}

FrameId CodeModule::name_site(uint32_t file_offset, OpenDictionary& names, MonoTime now) {
  constexpr size_t kMostWantedPages = 4096;
  CodeSite& site = *sites_.find(file_offset);
  if (site.frame != kUnnamedFrame) return site.frame;
  const uint64_t address = named_address(file_offset, site.rule);
  try_to_name(site, address, names);
  std::vector<uint64_t>& wanted = search.wanted_pages;
  if (elf_->can_name(address) || wanted.size() == kMostWantedPages) return site.frame;
  if (wanted.empty()) search.wanted_since = now;
  const uint64_t page = address >> ElfSymbols::kPageShift;
  if (const auto place = std::ranges::lower_bound(wanted, page); place == wanted.end() || *place != page)
    wanted.insert(place, page);
  return site.frame;
}

FrameId CodeModule::makeshift_frame(uint32_t file_offset, DictionaryBuilder& names) {
  const uint64_t address = named_address(file_offset, sites_.find(file_offset)->rule);
  // What the file itself exports is right, whatever a debug file would add.
  const Symbol symbol = elf_->function_at(address);
  constexpr size_t kLongestWorthKeeping = 256;
  const std::string_view name = symbol.name.size() <= kLongestWorthKeeping ? symbol.name : "";
  return names.intern_frame(names.intern_function(id_in(names), symbol.start, name), address);
}

}  // namespace corescope
