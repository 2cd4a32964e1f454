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

}  // namespace corescope
