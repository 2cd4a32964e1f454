#include "symbolizer/names/jit_map.h"

#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// The most that one call reads. It starts that far from the end.
constexpr size_t kMaxReadBytes = size_t{16} << 20;
constexpr size_t kPieceBytes = size_t{128} << 10;
constexpr size_t kBytesPerEntry = 144;
constexpr size_t kMaxJitNameBytes = 1024;
constexpr size_t kTailBytes = 256;

std::optional<uint64_t> take_hex(std::string_view& line) {
  line = trimmed(line);
  if (line.starts_with("0x") || line.starts_with("0X")) line.remove_prefix(2);
  const size_t end = std::min(line.find_first_of(" \t"), line.size());
  const auto number = parse_number<uint64_t>(line.substr(0, end), 16);
  line.remove_prefix(end);
  return number;
}

}  // namespace

void JitMap::forget_names() {
  entries_ = {};
  claim_.resize(0);
  has_left_out_ = true;
}

size_t JitMap::add_lines(std::string_view text) {
  const size_t whole = text.rfind('\n') + 1;
  for (text = text.substr(0, whole); !text.empty();) {
    std::string_view line = take_until(text, '\n');
    const auto start = take_hex(line);
    const auto size = take_hex(line);
    const std::string_view name = trimmed(line).substr(0, kMaxJitNameBytes);
    if (!start || !size || name.empty()) continue;
    const size_t bytes = name.size() + kBytesPerEntry;
    if (claim_.bytes() > claim_.share()->limit() / 3 * 2 || !claim_.grow(bytes)) {
      // A line that is left out may override any that is held.
      forget_names();
      if (!claim_.grow(bytes)) continue;
    }
    entries_.assign(*start, *size, std::make_shared<const Entry>(Entry{*start, std::string(name)}));
  }
  return whole;
}

void JitMap::follow(const File& file) {
  const struct stat status = file.status();
  const auto size = static_cast<uint64_t>(status.st_size);
  const bool touched =
      status.st_mtim.tv_sec != modified_.tv_sec || status.st_mtim.tv_nsec != modified_.tv_nsec;
  if (!file || (size == offset_ && !touched)) return;
  if (size <= offset_ || file.read_at(offset_ - tail_.size(), tail_.size()) != tail_)
    *this = JitMap(MemoryClaim(claim_.share()));
  modified_ = status.st_mtim;
  if (size - offset_ > kMaxReadBytes) {
    // What is skipped may override what is held. The first line read is cut, and is skipped too.
    forget_names();
    offset_ = size - kMaxReadBytes;
    offset_ += file.read_at(offset_, kMaxNameBytes).find('\n') + 1;
  }
  while (offset_ < size) {
    const std::string text = file.read_at(offset_, std::min<uint64_t>(size - offset_, kPieceBytes));
    const size_t used = add_lines(text);
    if (used == 0 && text.size() < kPieceBytes) break;
    // A whole piece with no line end is no line of a map.
    offset_ += used == 0 ? text.size() : used;
  }
  const size_t tail = std::min<uint64_t>(offset_, kTailBytes);
  tail_ = file.read_at(offset_ - tail, tail);
}

std::optional<Symbol> JitMap::find(uint64_t address) const {
  const auto* range = entries_.find(address);
  if (range == nullptr) return std::nullopt;
  return Symbol{range->value->start, range->value->name};
}

}  // namespace corescope
