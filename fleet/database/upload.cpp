#include "fleet/database/upload.h"

#include "formats/bytes/hashing.h"

namespace corescope {

uint64_t Upload::add_file(uint16_t day, std::string_view bytes, uint64_t known_key) {
  const uint64_t key = stable_hash(bytes);
  ByteWriter& out = rows_of(TableId::files);
  for (uint32_t place = 0; key != known_key && place * kFilePieceBytes < bytes.size(); ++place) {
    out.fixed(day);
    out.fixed(key);
    out.fixed(place);
    out.string(bytes.substr(place * kFilePieceBytes, kFilePieceBytes));
  }
  return key;
}

void Upload::add_segment(const SegmentPlace& place, const Digest& digest) {
  // That takes about 8 MB. Forgetting only makes some names go again.
  constexpr size_t kMostRemembered = 400'000;
  if (named_.size() > kMostRemembered) named_.clear();
  const auto start_row = [&](TableId table, uint64_t key) {
    const bool is_new = named_.emplace(place.day, key).second;
    if (is_new) {
      rows_of(table).fixed(place.day);
      rows_of(table).fixed(key);
    }
    return is_new;
  };
  for (const auto& [key, name] : digest.names.names) {
    if (!start_row(TableId::frames, key)) continue;
    rows_of(TableId::frames).fixed(name.role);
    rows_of(TableId::frames).string(name.text);
    rows_of(TableId::frames).string(name.module);
  }
  for (const auto& [key, frames] : digest.names.stacks) {
    if (start_row(TableId::stacks, key)) write_value(rows_of(TableId::stacks), frames);
  }
  write_value(rows_of(TableId::segments), place);
  write_value(rows_of(TableId::segments), digest);
}

bool Upload::is_full() const {
  constexpr size_t kBatchBytes = 16 << 20;
  return std::ranges::any_of(rows_, [](const ByteWriter& rows) { return rows.size() >= kBatchBytes; });
}

uint64_t Upload::flush() {
  const auto rows = std::exchange(rows_, {});
  uint64_t bytes = 0;
  for (size_t table = 0; table < rows.size(); ++table) {
    database_.insert(schema_tables()[table].name, schema_tables()[table].columns, rows[table].view());
    bytes += rows[table].size();
  }
  return bytes;
}

}  // namespace corescope
