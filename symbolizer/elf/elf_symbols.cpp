#include "symbolizer/elf/elf_symbols.h"

#include <absl/container/flat_hash_map.h>
#include <gelf.h>

#include "formats/bytes/byte_reader.h"
#include "symbolizer/unwind/architecture.h"

namespace corescope {
namespace {

Elf_Data* entries_of(const ElfFile& elf, const ElfSection* section) {
  if (section == nullptr || section->size > kMaxElfSectionBytes) return nullptr;
  return elf_getdata(elf_getscn(elf.handle(), section->index), nullptr);
}

class SymbolSection {
 public:
  SymbolSection(const ElfFile& elf, std::string_view name) {
    const ElfSection* section = elf.section(name);
    if (section == nullptr || section->link >= elf.sections().size()) return;
    entries_ = entries_of(elf, section);
    text_ = elf.contents(elf.sections()[section->link]);
  }

  bool read(uint64_t index, GElf_Sym& symbol) const {
    return index <= INT32_MAX && gelf_getsym(entries_, static_cast<int>(index), &symbol) != nullptr;
  }

  /// Without a version such as "@@GLIBC_2.34".
  std::string_view name_of(const GElf_Sym& symbol) const {
    if (symbol.st_name >= text_.size()) return {};
    const std::string_view name = ByteReader(text_.substr(symbol.st_name, kMaxNameBytes)).c_string();
    return name.substr(0, name.find('@'));
  }

 private:
  Elf_Data* entries_ = nullptr;
  std::string_view text_;
};

/// A symbol of size 0, as assembly has them, may run to the next one only in a table that lists them all.
bool add_functions(const ElfFile& elf, std::string_view section_name, bool lists_all, SymbolTable& table) {
  const SymbolSection symbols(elf, section_name);
  bool added = false;
  GElf_Sym symbol;
  for (uint64_t index = 1; symbols.read(index, symbol); ++index) {
    const unsigned type = GELF_ST_TYPE(symbol.st_info);
    const bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
    if (type != STT_FUNC && type != STT_GNU_IFUNC && (type != STT_NOTYPE || local)) continue;
    if (symbol.st_shndx >= elf.sections().size()) continue;
    const ElfSection& home = elf.sections()[symbol.st_shndx];
    const bool unsized = symbol.st_size == 0;
    if (!home.executable || symbol.st_value - home.address >= home.size || (unsized && !lists_all)) continue;
    table.add(symbol.st_value, unsized ? home.address + home.size - symbol.st_value : symbol.st_size,
              symbols.name_of(symbol), {.local = local, .until_next = unsized});
    added = true;
  }
  return added;
}

}  // namespace

bool add_full_symbols(const ElfFile& elf, SymbolTable& table) {
  return add_functions(elf, ".symtab", true, table);
}

void add_dynamic_symbols(const ElfFile& elf, SymbolTable& table) {
  add_functions(elf, ".dynsym", false, table);
}

void add_plt_symbols(const ElfFile& elf, SymbolTable& table) {
  if (!is_unwindable_machine(elf.machine())) return;
  absl::flat_hash_map<uint64_t, std::pair<uint64_t, uint64_t>> stub_of_slot;
  for (const std::string_view name : {".plt", ".plt.sec", ".plt.got"}) {
    const ElfSection* section = elf.section(name);
    if (section == nullptr) continue;
    const std::string_view code = elf.contents(*section);
    const uint64_t size = section->entry_size == 8 ? 8 : 16;
    for (uint64_t offset = 0; offset < code.size(); offset += size) {
      const uint64_t address = section->address + offset;
      if (const auto slot = plt_stub_slot(code.substr(offset, size), address))
        stub_of_slot[*slot] = {address, size};
    }
  }
  const SymbolSection symbols(elf, ".dynsym");
  for (const std::string_view name : {".rela.plt", ".rela.dyn"}) {
    // .rela.dyn serves only a few stubs, and in large programs it is many megabytes.
    constexpr uint64_t kWorthReading = uint64_t{1} << 20;
    const ElfSection* section = elf.section(name);
    if (section == nullptr || stub_of_slot.empty() || section->size > kWorthReading) continue;
    Elf_Data* relocations = entries_of(elf, section);
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int index = 0; gelf_getrela(relocations, index, &relocation) != nullptr; ++index) {
      const auto stub = stub_of_slot.extract(relocation.r_offset);
      if (!stub || GELF_R_SYM(relocation.r_info) == 0 || !symbols.read(GELF_R_SYM(relocation.r_info), symbol))
        continue;
      table.add(stub.mapped().first, stub.mapped().second, std::string(symbols.name_of(symbol)) + "@plt", {});
    }
  }
}

}  // namespace corescope
