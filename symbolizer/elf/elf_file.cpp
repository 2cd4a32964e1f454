#include "symbolizer/elf/elf_file.h"

#include <gelf.h>

#include <algorithm>
#include <cstring>

#include "formats/bytes/byte_reader.h"

namespace corescope {
namespace {

constexpr uint64_t kMaxNoteBytes = uint64_t{64} << 10;

/// libelf allocates for every header that a file claims, and a sparse file can claim billions through the
/// extended counts. Only object files need those.
bool has_plain_header_counts(const File& file) {
  const std::string bytes = file.read_at(0, sizeof(Elf64_Ehdr));
  if (bytes.size() < sizeof(Elf64_Ehdr)) return false;
  const auto plain = [](const auto& header) {
    return header.e_phnum != PN_XNUM && (header.e_shnum != 0 || header.e_shoff == 0);
  };
  ByteReader in(bytes);
  return bytes[EI_CLASS] == ELFCLASS32 ? plain(in.fixed<Elf32_Ehdr>()) : plain(in.fixed<Elf64_Ehdr>());
}

}  // namespace

ElfFile::ElfFile() : elf_(nullptr, elf_end) {
  [[maybe_unused]] static const unsigned once = elf_version(EV_CURRENT);
}

std::unique_ptr<ElfFile> ElfFile::open(File file) {
  if (!has_plain_header_counts(file)) return nullptr;
  std::unique_ptr<ElfFile> result(new ElfFile);
  result->file_ = std::move(file);
  result->elf_.reset(elf_begin(result->file_.descriptor(), ELF_C_READ, nullptr));
  return result->read_headers() ? std::move(result) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_image(std::string image) {
  std::unique_ptr<ElfFile> result(new ElfFile);
  result->image_ = std::move(image);
  result->elf_.reset(elf_memory(result->image_.data(), result->image_.size()));
  return result->read_headers() ? std::move(result) : nullptr;
}

void ElfFile::close_file() {
  if (file_) elf_cntl(handle(), ELF_C_FDDONE);
  file_ = {};
}

bool ElfFile::read_headers() {
  GElf_Ehdr header;
  if (gelf_getehdr(handle(), &header) == nullptr) return false;
  machine_ = header.e_machine;
  entry_point_ = header.e_entry;
  for (int position = 0; position < header.e_phnum; ++position) {
    GElf_Phdr segment;
    if (gelf_getphdr(handle(), position, &segment) == nullptr) break;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      code_segments_.push_back({segment.p_offset, segment.p_filesz, segment.p_vaddr});
    }
  }
  read_sections();
  for (const ElfSection& note : sections_) {
    if (build_id_.empty() && note.type == SHT_NOTE && note.size <= kMaxNoteBytes) {
      build_id_ = build_id_in_notes(contents(note));
    }
  }
  return true;
}

void ElfFile::read_sections() {
  size_t names = 0;
  GElf_Shdr header;
  if (elf_getshdrstrndx(handle(), &names) != 0 ||
      gelf_getshdr(elf_getscn(handle(), names), &header) == nullptr)
    return;
  constexpr uint64_t kMaxNameTableBytes = uint64_t{4} << 20;
  if (header.sh_size > kMaxNameTableBytes || (header.sh_flags & SHF_COMPRESSED) != 0) return;
  for (size_t index = 0; gelf_getshdr(elf_getscn(handle(), index), &header) != nullptr; ++index) {
    constexpr size_t kLongestName = 64;
    // As libdw will: where it finds no .eh_frame by name, it reads the whole file into memory.
    const char* name = elf_strptr(handle(), names, header.sh_name);
    sections_.push_back({name != nullptr ? std::string(name, ::strnlen(name, kLongestName)) : "", index,
                         header.sh_type, header.sh_link, (header.sh_flags & SHF_EXECINSTR) != 0,
                         header.sh_addr, header.sh_size, header.sh_entsize});
  }
}

const ElfSection* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() || found->type == SHT_NOBITS ? nullptr : &*found;
}

std::string_view ElfFile::contents(const ElfSection& section) const {
  if (section.size > kMaxElfSectionBytes) return {};
  const Elf_Data* data = elf_rawdata(elf_getscn(handle(), section.index), nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string build_id_in_notes(std::string_view notes) {
  const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  for (ByteReader in(notes); in.remaining() >= sizeof(Elf64_Nhdr);) {
    const auto note = in.fixed<Elf64_Nhdr>();
    if (padded(note.n_namesz) + padded(note.n_descsz) > in.remaining()) break;
    const std::string_view owner = in.bytes(padded(note.n_namesz));
    const std::string_view value = in.bytes(padded(note.n_descsz)).substr(0, note.n_descsz);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU") && value.size() <= 64)
      return std::string(value);
  }
  return {};
}

}  // namespace corescope
