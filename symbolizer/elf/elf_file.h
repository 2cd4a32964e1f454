#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/bytes/file.h"

struct Elf;

namespace corescope {

/// A section larger than this is treated as absent.
inline constexpr uint64_t kMaxElfSectionBytes = uint64_t{512} << 20;

struct ElfSection {
  std::string name;
  size_t index = 0;
  uint32_t type = 0;
  uint32_t link = 0;
  bool executable = false;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t entry_size = 0;
};

struct ElfSegment {
  uint64_t file_offset = 0;
  uint64_t size = 0;
  uint64_t address = 0;
};

/// An untrusted ELF file. It is read and never mapped, so truncating it cannot raise SIGBUS.
class ElfFile {
 public:
  /// Null if it is not ELF, or claims more than the limits.
  static std::unique_ptr<ElfFile> open(File file);
  static std::unique_ptr<ElfFile> from_image(std::string image);

  /// What has been read stays available; nothing more can be. Lets a deleted file's disk space go.
  void close_file();

  Elf* handle() const { return elf_.get(); }
  const File& file() const { return file_; }
  unsigned machine() const { return machine_; }
  uint64_t entry_point() const { return entry_point_; }
  const std::string& build_id() const { return build_id_; }
  const std::vector<ElfSegment>& code_segments() const { return code_segments_; }
  const std::vector<ElfSection>& sections() const { return sections_; }

  const ElfSection* section(std::string_view name) const;

  /// Empty if the section cannot be read. Lives as long as this object.
  std::string_view contents(const ElfSection& section) const;

 private:
  ElfFile();
  bool read_headers();
  void read_sections();

  File file_;
  std::string image_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  unsigned machine_ = 0;
  uint64_t entry_point_ = 0;
  std::string build_id_;
  std::vector<ElfSegment> code_segments_;
  std::vector<ElfSection> sections_;
};

/// The GNU build id among the bytes of ELF notes; empty if there is none.
std::string build_id_in_notes(std::string_view notes);

}  // namespace corescope
