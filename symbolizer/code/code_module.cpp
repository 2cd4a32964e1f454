#include "symbolizer/code/code_module.h"

namespace corescope {

void CodeModule::forget_ids(const OpenDictionary& names) {
  dictionary_number_ = names.number;
  sites_ = {};
  functions_ = {};
  id_.reset();
}

const CodeSite* CodeModule::add_site(uint32_t file_offset, DictionaryBuilder& names) {
  CodeSite site;
  const auto address = elf_ ? elf_->address_of(file_offset) : std::nullopt;
  if (!address) {
    const ModuleId unread = names.intern_module({ModuleKind::unread, path_, build_id_});
    site.frame = names.add_frame(names.intern_function(unread, 0, ""), file_offset);
    return sites_.add(file_offset, site);
  }
  if (!id_) id_ = names.intern_module({ModuleKind::elf, path_, build_id_});
  site.rule = elf_->rule_at(*address);
  // A handler returns to the first byte of the signal trampoline, so the byte before it names nothing.
  const bool trampoline = site.rule.kind == UnwindRule::Kind::row && row(site.rule).signal_frame;
  const uint64_t named_address = *address + (trampoline ? 1 : 0);
  const Symbol symbol = elf_->function_at(named_address);
  const auto [function, added] = functions_.try_emplace(symbol.start);
  if (added) function->second = names.intern_function(*id_, symbol.start, symbol.name);
  site.frame = names.add_frame(function->second, named_address);
  return sites_.add(file_offset, site);
}

size_t CodeModule::memory() const {
  return sizeof *this + sites_.memory() + (17 * functions_.capacity()) + (elf_ ? elf_->memory() : 0);
}

}  // namespace corescope
