#include "symbolizer/names/jit_map.h"

#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// The most that one call reads, and the most that is held. Past the latter, the oldest names are lost.
constexpr size_t kMaxReadBytes = size_t{16} << 20;
constexpr size_t kMaxHeldBytes = size_t{64} << 20;
constexpr size_t kBytesPerEntry = 112;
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

size_t JitMap::add_lines(std::string_view text) {
  const size_t whole = text.rfind('\n') + 1;
  for (text = text.substr(0, whole); !text.empty();) {
    std::string_view line = take_until(text, '\n');
    const auto start = take_hex(line);
    const auto size = take_hex(line);
    const std::string_view name = trimmed(line).substr(0, kMaxJitNameBytes);
    if (!start || !size || name.empty()) continue;
    name_bytes_ += name.size() + kBytesPerEntry;
    if (name_bytes_ > kMaxHeldBytes) {
      entries_ = {};
      name_bytes_ = 0;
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
  if (size <= offset_ || file.read_at(offset_ - tail_.size(), tail_.size()) != tail_) *this = {};
  modified_ = status.st_mtim;
  if (size - offset_ > kMaxReadBytes) {
    // What is skipped may override what is held. The first line read is cut, and is skipped too.
    entries_ = {};
    name_bytes_ = 0;
    offset_ = size - kMaxReadBytes;
    offset_ += file.read_at(offset_, kMaxNameBytes).find('\n') + 1;
  }
  const std::string text = file.read_at(offset_, size - std::min(offset_, size));
  offset_ += add_lines(text);
  const size_t tail = std::min<uint64_t>(offset_, kTailBytes);
  tail_ = file.read_at(offset_ - tail, tail);
}

std::optional<Symbol> JitMap::find(uint64_t address) const {
  const auto* range = entries_.find(address);
  if (range == nullptr) return std::nullopt;
  return Symbol{range->value->start, range->value->name};
}

}  // namespace corescope
