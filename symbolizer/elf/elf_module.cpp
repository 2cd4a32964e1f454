#include "symbolizer/elf/elf_module.h"

namespace corescope {

ElfModule::ElfModule(const ElfFile& elf, const std::string& path, const std::shared_ptr<MemoryShare>& share)
    : debug_link_(debug_link_of(elf, path)),
      code_segments_(elf.code_segments()),
      unwind_table_(elf, share),
      other_names_(MemoryClaim(share)),
      go_table_(elf, elf.section(".symtab") == nullptr ? &other_names_ : nullptr, share),
      runtime_(go_table_.code().end == 0 ? find_runtime(elf) : nullptr) {
  // What a JIT has put into its own file follows rules of its own.
  if (!runtime_ || runtime_->capture_plan()) unwind_table_.keep_bare_code(elf, go_table_.code());
  add_plt_symbols(elf, other_names_);
  add_mini_debug_symbols(elf, other_names_, share);
  if (runtime_ && runtime_->is_known() && elf.section(".symtab") == nullptr)
    runtime_->add_symbols(elf, other_names_);
  other_names_.finish();
  symbols_ = ElfSymbols(elf, share);
}

std::unique_ptr<ElfModule> ElfModule::load(File file, const std::string& path, const PathOpener& open) {
  const auto elf = ElfFile::open(std::move(file));
  if (!elf) return nullptr;
  const auto share = std::make_shared<MemoryShare>();
  auto module = std::make_unique<ElfModule>(*elf, path, share);
  if (const auto debug = module->wants_debug_file() ? find_debug_file(module->debug_link(), open) : nullptr) {
    if (ElfSymbols symbols(*debug, share); symbols.lists_all_functions())
      module->symbols_ = std::move(symbols);
  }
  return module;
}

uint64_t ElfModule::bytes_to_read(const ElfFile& elf, const MemoryShare& share) {
  return UnwindTable::bytes_to_read(elf) + GoTable::bytes_to_read(elf) +
         ElfSymbols::bytes_to_read(elf, share);
}

std::optional<uint64_t> ElfModule::address_of(uint64_t file_offset) const {
  for (const ElfSegment& segment : code_segments_) {
    if (file_offset - segment.file_offset < segment.size)
      return file_offset - segment.file_offset + segment.address;
  }
  return std::nullopt;
}

uint64_t ElfModule::bias_in(const MmapRecord& mapping) const {
  for (const ElfSegment& segment : code_segments_) {
    if (segment.file_offset < mapping.file_offset + mapping.length &&
        mapping.file_offset < segment.file_offset + segment.size)
      return (mapping.start - mapping.file_offset) - (segment.address - segment.file_offset);
  }
  return 0;
}

Symbol ElfModule::function_at(uint64_t address) const {
  if (const auto symbol = symbols_.find(address)) return *symbol;
  if (const auto symbol = other_names_.find(address)) return *symbol;
  return {unwind_table_.function_start(address).value_or(0), {}};
}

size_t ElfModule::lacking_bytes() const {
  // How much more a cut table needs is unknown, so it asks for a good deal more than it has.
  constexpr size_t kLeastGuess = size_t{1} << 20;
  const bool is_cut = go_table_.has_left_out() || other_names_.has_left_out();
  return unwind_table_.lacking_bytes() + (is_cut ? (4 * memory()) + kLeastGuess : 0);
}

size_t ElfModule::memory() const {
  return unwind_table_.memory() + other_names_.memory() + go_table_.memory() + symbols_.memory();
}

}  // namespace corescope
