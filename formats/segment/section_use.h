#pragma once

#include "formats/segment/segment_reader.h"
// What the files of `SegmentReader` share.

namespace corescope {

inline std::string read_compressed(const File& file, const SectionEntry& entry) {
  thread_local Decompressor decompressor;
  return decompressor.frame(read_section(file, entry), kMaxSectionBytes);
}

inline bool holds(const BlockDirectory& directory, SectionType type) {
  return std::ranges::any_of(directory.sections, [&](const SectionEntry& entry) { return entry.is(type); });
}

/// Calls `use` on each section of one type. A bad one is reported as `damage`, with its cause filled in.
template <class Use>
bool use_sections(const BlockDirectory& block, SectionType type, const Damage& damage,
                  const DamageSink& report, const Use& use) {
  try {
    for (const SectionEntry& entry : block.sections) {
      if (entry.is(type)) use(entry);
    }
    return true;
  } catch (const MalformedData& error) {
    report({error.what(), damage.lost, damage.span, damage.samples_lost});
    return false;
  }
}

template <class Decode>
auto SegmentReader::from_footer(const File& file, SectionType type, const Decode& decode, size_t nth) const
    -> std::optional<decltype(decode(std::string_view()))> {
  if (!footer_) return std::nullopt;
  for (const SectionEntry& entry : footer_->sections) {
    if (!entry.is(type) || nth-- != 0) continue;
    try {
      return decode(read_compressed(file, entry));
    } catch (const MalformedData&) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace corescope
