#include "symbolizer/elf/go_table.h"

#include <algorithm>
#include <utility>

#include "formats/bytes/byte_reader.h"

namespace corescope {
namespace {

constexpr uint32_t kGo118Magic = 0xfffffff0;
constexpr uint32_t kGo120Magic = 0xfffffff1;
constexpr uint8_t kTopFrame = 1;
constexpr uint8_t kSwitchesStack = 2;

/// runtime.pcHeader.
struct GoHeader {
  uint32_t magic;
  uint16_t padding;
  uint8_t instruction_bytes;
  uint8_t pointer_bytes;
  uint64_t functions, files, text, names_offset, units_offset, files_offset, values_offset, functions_offset;
};

ByteReader reader_at(std::string_view bytes, uint64_t offset) {
  ByteReader in(bytes);
  in.bytes(offset);
  return in;
}

/// The pairs of (change of value, length of code) that start at `in`, with the zero that ends them.
std::string_view value_table(ByteReader in) {
  const std::string_view start = in.rest();
  in.signed_varint();
  do {
    in.varint();
  } while (in.varint() != 0);
  return start.substr(0, start.size() - in.remaining());
}

}  // namespace

GoTable::GoTable(const ElfFile& elf, SymbolTable* names) {
  const ElfSection* section = elf.section(".gopclntab");
  if (section == nullptr) section = elf.section(".data.rel.ro.gopclntab");
  if (section == nullptr || !is_unwindable_machine(elf.machine())) return;
  try {
    read(elf, elf.contents(*section), names);
  } catch (const MalformedData&) {
    functions_.clear();
  }
}

void GoTable::read(const ElfFile& elf, std::string_view table, SymbolTable* names) {
  const auto header = ByteReader(table).fixed<GoHeader>();
  if ((header.magic != kGo118Magic && header.magic != kGo120Magic) || header.pointer_bytes != 8) return;
  text_ = header.text;
  // Where the table leaves it open, Go's code starts the section, unless a C linker has put its own first.
  if (const ElfSection* text = elf.section(".text");
      text_ == 0 && text != nullptr && elf.section(".eh_frame") == nullptr)
    text_ = text->address;
  if (text_ == 0) return;

  const std::string_view records = reader_at(table, header.functions_offset).rest();
  ByteReader index(records);
  end_ = index.fixed<uint32_t>();
  for (uint64_t left = header.functions; left > 0; --left) {
    // runtime._func.
    ByteReader record = reader_at(records, index.fixed<uint32_t>());
    const uint32_t start = std::exchange(end_, index.fixed<uint32_t>());
    const auto fields = record.fixed<std::array<uint32_t, 9>>();
    record.bytes(header.magic == kGo120Magic ? 5 : 1);
    const auto flags = record.fixed<uint8_t>();
    const std::string_view name =
        ByteReader(reader_at(table, header.names_offset + fields[1]).rest().substr(0, kMaxNameBytes))
            .c_string();
    if (end_ < start || sizes_.size() > table.size()) ByteReader::fail("Go's table is out of order");
    if (names != nullptr) names->add(text_ + start, end_ - start, name, {});

    GoFunction& function = functions_.emplace_back(GoFunction{start, static_cast<uint32_t>(sizes_.size())});
    // The scheduler runs below mcall, on behalf of no goroutine.
    if ((flags & kTopFrame) != 0 || name == "runtime.mcall") {
      function.kind = UnwindRule::Kind::root;
    } else if ((flags & kSwitchesStack) == 0 && fields[4] != 0) {
      function.kind = UnwindRule::Kind::offset;
      sizes_ += value_table(reader_at(table, header.values_offset + fields[4]));
    }
  }
}

std::optional<UnwindRule> GoTable::rule_at(uint64_t address) const {
  const uint64_t offset = address - text_;
  const auto after = std::ranges::upper_bound(
      functions_, offset, {}, [](const GoFunction& function) { return uint64_t{function.start}; });
  if (after == functions_.begin() || offset >= end_) return std::nullopt;
  const GoFunction& function = after[-1];
  if (function.kind != UnwindRule::Kind::offset) return UnwindRule{function.kind};

  ByteReader in(value_table(reader_at(sizes_, function.sizes_offset)));
  auto size = static_cast<uint32_t>(-1);
  for (uint64_t reached = function.start; in.remaining() > 1;) {
    size += static_cast<uint32_t>(in.signed_varint());
    reached += in.varint();
    // A function with a frame keeps its caller's frame pointer at the top of it.
    if (offset < reached)
      return UnwindRule{UnwindRule::Kind::offset, kSp, static_cast<int8_t>(size == 0 ? 0 : -2), 0,
                        static_cast<int32_t>(size + 8)};
  }
  return UnwindRule{};
}

}  // namespace corescope
