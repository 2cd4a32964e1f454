#include "symbolizer/elf/debug_file.h"

#include <absl/strings/escaping.h>
#include <zlib.h>

#include "formats/bytes/byte_reader.h"

namespace corescope {
namespace {

bool has_checksum(const File& file, uint32_t expected) {
  constexpr size_t kPiece = size_t{1} << 20;
  const uint64_t size = file.size();
  if (size > kMaxElfSectionBytes) return false;
  uLong checksum = 0;
  for (uint64_t offset = 0; offset < size; offset += kPiece) {
    const std::string bytes = file.read_at(offset, kPiece);
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return checksum == expected;
}

}  // namespace

DebugLink debug_link_of(const ElfFile& elf, const std::string& path) {
  constexpr size_t kLongestLink = 512;
  const std::string debug_root = "/usr/lib/debug";
  DebugLink result{elf.build_id(), {}};
  if (elf.build_id().size() >= 2) {
    const std::string hex = absl::BytesToHexString(elf.build_id());
    result.places.push_back(
        fmt::format("{}/.build-id/{}/{}.debug", debug_root, hex.substr(0, 2), hex.substr(2)));
  }
  const ElfSection* section = elf.section(".gnu_debuglink");
  const std::string link = section != nullptr ? elf.read(*section, 0, kLongestLink) : "";
  if (link.size() <= sizeof result.checksum) return result;
  result.checksum =
      ByteReader(std::string_view(link).substr(link.size() - sizeof result.checksum)).fixed<uint32_t>();
  const std::string_view name = ByteReader(link).c_string();
  const std::string folder = path.substr(0, path.rfind('/'));
  for (const std::string& place : {folder, folder + "/.debug", debug_root + folder}) {
    if (name.find('/') == std::string_view::npos) result.places.push_back(fmt::format("{}/{}", place, name));
  }
  return result;
}

std::unique_ptr<ElfFile> find_debug_file(const DebugLink& link, const PathOpener& open) {
  for (const std::string& place : link.places) {
    auto debug = ElfFile::open(open(place));
    if (!debug || debug->build_id() != link.build_id || debug->section(".symtab") == nullptr) continue;
    if (!link.build_id.empty() || has_checksum(debug->file(), link.checksum)) return debug;
  }
  return nullptr;
}

}  // namespace corescope
