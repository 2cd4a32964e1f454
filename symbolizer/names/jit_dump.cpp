#include "symbolizer/names/jit_dump.h"

#include <ranges>

#include "formats/bytes/byte_reader.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

struct DumpHeader {
  uint32_t magic, version, size, machine, padding, pid;
  uint64_t time, flags;
};

struct DumpRecord {
  enum Kind : uint32_t { load = 0, move = 1 };  // NOLINT(performance-enum-size): it is a field of the file.
  uint32_t kind, size;
  uint64_t time;
};

/// All that is used of a record is within this many bytes. Its code follows.
constexpr size_t kUsedRecordBytes = 1100;

}  // namespace

bool is_jit_dump(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.starts_with("jit-") && name.ends_with(".dump");
}

bool JitDump::read_header(const File& file) {
  constexpr uint32_t kMagic = 0x4a695444;
  constexpr uint64_t kProcessorTimes = 1;
  const std::string bytes = file.read_at(0, sizeof(DumpHeader));
  if (bytes.size() < sizeof(DumpHeader)) return false;
  const auto header = ByteReader(bytes).fixed<DumpHeader>();
  if (header.magic != kMagic || header.size < sizeof header) return false;
  has_times_ = (header.flags & kProcessorTimes) == 0;
  offset_ = header.size;
  return true;
}

void JitDump::clear_range(uint64_t start, uint64_t size, MonoTime time, MonoTime oldest) {
  constexpr size_t kMostReplaced = 20'000;
  if (start + size <= start) return;
  if (time >= oldest) {
    current_.for_each_in(start, start + size, [&](const Entries::Range& range) {
      replaced_.emplace_back(time, range);
      if (replaced_.size() > kMostReplaced) replaced_.pop_front();
    });
  }
  current_.erase(start, start + size);
}

void JitDump::take_record(std::string_view bytes, MonoTime oldest) {
  constexpr size_t kBytesPerEntry = 160;
  ByteReader in(bytes);
  const auto record = in.fixed<DumpRecord>();
  if (record.kind > DumpRecord::move || in.remaining() < 5 * sizeof(uint64_t)) return;
  const MonoTime time(Nanos(has_times_ ? std::min<uint64_t>(record.time, kMaxTime.count()) : 0));
  // After the task and an address that is of no use: address, size, index; or old address, new address, size.
  const auto fields = in.fixed<std::array<uint64_t, 5>>();
  const bool is_move = record.kind == DumpRecord::move;
  const uint64_t start = fields[is_move ? 3 : 2];
  const uint64_t size = fields[is_move ? 4 : 3];
  std::string name(is_move ? std::string_view() : in.c_string());
  if (const auto* old = is_move ? current_.find(fields[2]) : nullptr;
      old != nullptr && old->value->start == fields[2]) {
    name = old->value->name;
    clear_range(fields[2], size, time, oldest);
  }
  clear_range(start, size, time, oldest);
  if (claim_.bytes() > claim_.share()->limit() / 3 * 2 || !claim_.grow(name.size() + kBytesPerEntry)) {
    current_ = {};
    claim_.resize(0);
    has_left_out_ = true;
  } else if (!name.empty()) {
    current_.assign(start, size, std::make_shared<const Entry>(Entry{start, time, std::move(name)}));
  }
}

void JitDump::follow(const File& file, MonoTime oldest) {
  constexpr size_t kPieceBytes = size_t{64} << 10;
  constexpr size_t kMostPieces = 4096;
  const uint64_t size = file.size();
  if (!file || (offset_ == 0 && !read_header(file))) return;
  while (!replaced_.empty() && replaced_.front().first < oldest) replaced_.pop_front();
  for (size_t pieces = 0; pieces < kMostPieces && offset_ < size; ++pieces) {
    const uint64_t start = offset_;
    const std::string piece = file.read_at(start, kPieceBytes);
    while (offset_ - start + sizeof(DumpRecord) <= piece.size()) {
      const std::string_view rest = std::string_view(piece).substr(offset_ - start);
      const size_t length = ByteReader(rest).fixed<DumpRecord>().size;
      if (length < sizeof(DumpRecord)) return;
      const size_t used = std::min(length, kUsedRecordBytes);
      if (used > rest.size()) break;
      take_record(rest.substr(0, used), oldest);
      offset_ += length;
    }
    if (offset_ == start) return;
  }
}

std::optional<Symbol> JitDump::find(uint64_t address, MonoTime time) const {
  if (const auto* range = current_.find(address); range != nullptr && range->value->since <= time)
    return Symbol{range->value->start, range->value->name};
  for (const auto& [until, range] : replaced_ | std::views::reverse) {
    if (until <= time) break;
    if (address >= range.start && address < range.end && range.value->since <= time)
      return Symbol{range.value->start, range.value->name};
  }
  return std::nullopt;
}

}  // namespace corescope
