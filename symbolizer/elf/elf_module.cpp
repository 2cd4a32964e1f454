#include "symbolizer/elf/elf_module.h"

#include <unistd.h>

#include "symbolizer/elf/elf_symbols.h"

namespace corescope {
namespace {

SymbolTable read_symbols(const ElfFile& elf, const std::string& path, const PathOpener& open) {
  SymbolTable symbols;
  if (!add_full_symbols(elf, symbols)) {
    const auto debug = find_debug_file(elf, path, open);
    if (!debug || !add_full_symbols(*debug, symbols)) add_dynamic_symbols(elf, symbols);
  }
  add_plt_symbols(elf, symbols);
  symbols.finish();
  return symbols;
}

}  // namespace

ElfModule::ElfModule(std::unique_ptr<ElfFile> elf, SymbolTable symbols)
    : build_id_(elf->build_id()),
      code_segments_(elf->code_segments()),
      symbols_(std::move(symbols)),
      unwind_table_(std::move(elf)) {}

std::unique_ptr<ElfModule> ElfModule::load(File file, const std::string& path, const PathOpener& open) {
  // libelf keeps every section that it has read, so names come through a second handle that is then dropped.
  auto for_names = ElfFile::open(File(::dup(file.descriptor())));
  auto for_rules = ElfFile::open(std::move(file));
  if (!for_names || !for_rules) return nullptr;
  SymbolTable symbols = read_symbols(*for_names, path, open);
  for_names.reset();
  return std::unique_ptr<ElfModule>(new ElfModule(std::move(for_rules), std::move(symbols)));
}

std::unique_ptr<ElfModule> ElfModule::from_image(std::string image, const PathOpener& open) {
  auto elf = ElfFile::from_image(std::move(image));
  if (!elf) return nullptr;
  SymbolTable symbols = read_symbols(*elf, "", open);
  return std::unique_ptr<ElfModule>(new ElfModule(std::move(elf), std::move(symbols)));
}

std::optional<uint64_t> ElfModule::address_of(uint64_t file_offset) const {
  for (const ElfSegment& segment : code_segments_) {
    if (file_offset - segment.file_offset < segment.size)
      return file_offset - segment.file_offset + segment.address;
  }
  return std::nullopt;
}

Symbol ElfModule::function_at(uint64_t address) {
  if (const auto symbol = symbols_.find(address)) return *symbol;
  return {unwind_table_.function_start(address).value_or(0), {}};
}

}  // namespace corescope
