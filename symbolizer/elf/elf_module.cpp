#include "symbolizer/elf/elf_module.h"

#include <unistd.h>

#include "symbolizer/elf/elf_symbols.h"

namespace corescope {

ElfModule::ElfModule(std::unique_ptr<ElfFile> kept, const ElfFile& dropped, const std::string& path,
                     const PathOpener& open)
    : build_id_(kept->build_id()), code_segments_(kept->code_segments()), unwind_table_(std::move(kept)) {
  bool has_all_names = add_full_symbols(dropped, symbols_);
  if (!has_all_names) {
    const auto debug = find_debug_file(dropped, path, open);
    has_all_names = debug && add_full_symbols(*debug, symbols_);
  }
  if (!has_all_names) add_dynamic_symbols(dropped, symbols_);
  go_table_ = GoTable(dropped, has_all_names ? nullptr : &symbols_);
  add_plt_symbols(dropped, symbols_);
  symbols_.finish();
}

std::unique_ptr<ElfModule> ElfModule::load(File file, const std::string& path, const PathOpener& open) {
  const auto dropped = ElfFile::open(File(::dup(file.descriptor())));
  auto kept = ElfFile::open(std::move(file));
  return std::unique_ptr<ElfModule>(kept && dropped ? new ElfModule(std::move(kept), *dropped, path, open)
                                                    : nullptr);
}

std::unique_ptr<ElfModule> ElfModule::from_image(const std::string& image, const PathOpener& open) {
  const auto dropped = ElfFile::from_image(image);
  auto kept = ElfFile::from_image(image);
  return std::unique_ptr<ElfModule>(kept && dropped ? new ElfModule(std::move(kept), *dropped, "", open)
                                                    : nullptr);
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
