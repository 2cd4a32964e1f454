#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/bytes/file.h"
#include "formats/model/time.h"

// The container of docs/format.md: a preamble, blocks of checksummed sections, and a trailer.

namespace corescope {

inline constexpr std::string_view kSegmentMagic{
    "\x89"
    "CSCOPE\n",
    8};
inline constexpr uint32_t kFormatVersion = 1;
inline constexpr size_t kPreambleBytes = 16;
inline constexpr size_t kTrailerBytes = 16;

/// No section may be larger, compressed or not.
inline constexpr size_t kMaxSectionBytes = size_t{256} << 20;

enum class SectionType : uint8_t {
  header = 1,
  dictionary = 2,
  samples = 3,
  gaps = 4,
  index = 5,
  totals = 6,
  summary = 7,
  lines = 8,
  lines_of = 9,
  counters = 10,
  marks = 11,
  intervals = 12,
  degraded = 13,
  waits = 14,
  wait_index = 15,
  workloads = 16,
};

/// The version of every section that this release writes, and the highest that it reads.
inline constexpr uint64_t kSectionVersion = 1;

struct Section {
  SectionType type{};
  std::string bytes;
  uint64_t version = kSectionVersion;
};

struct SectionEntry {
  uint64_t type = 0;
  uint64_t version = 0;
  uint64_t offset = 0;  ///< In the file.
  uint64_t size = 0;
  uint32_t checksum = 0;

  bool is(SectionType wanted) const { return type == static_cast<uint64_t>(wanted); }
};

struct BlockDirectory {
  MonoInterval span;
  std::vector<SectionEntry> sections;
  uint64_t end_offset = 0;
};

std::string encode_preamble();
std::string encode_block(MonoInterval span, std::span<const Section> sections);
std::string encode_trailer(uint64_t footer_offset);

/// The container's version, if the file starts with an intact preamble.
std::optional<uint32_t> read_preamble(const File& file);

/// The directory of the block at `offset`, if one is there and passes its checksum.
std::optional<BlockDirectory> read_directory(const File& file, uint64_t offset);

/// The offset of the first intact directory after `offset` and before `end`.
std::optional<uint64_t> find_next_block(const File& file, uint64_t offset, uint64_t end);

/// The offset of the footer block, if the file ends in an intact trailer.
std::optional<uint64_t> read_trailer(const File& file, uint64_t file_size);

/// Throws `MalformedData` if the section is cut, fails its checksum or is of a later version.
std::string read_section(const File& file, const SectionEntry& entry);

}  // namespace corescope
