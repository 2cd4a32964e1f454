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

/// The same from a file. Nearly all have a few bytes.
std::string_view value_table_at(SectionWindow& values, uint64_t offset) {
  constexpr size_t kUsualBytes = 256;
  constexpr size_t kLongestBytes = size_t{64} << 10;
  const std::string_view usual = values.at(offset, kUsualBytes);
  // After the first byte, only the end is a zero.
  return value_table(
      ByteReader(usual.find('\0', 1) != std::string_view::npos ? usual : values.at(offset, kLongestBytes)));
}

const ElfSection* go_section(const ElfFile& elf) {
  const ElfSection* section = elf.section(".gopclntab");
  return section != nullptr ? section : elf.section(".data.rel.ro.gopclntab");
}

}  // namespace

GoTable::GoTable(const ElfFile& elf, SymbolTable* names, const std::shared_ptr<MemoryShare>& share)
    : claim_(share) {
  const ElfSection* section = go_section(elf);
  if (section == nullptr || !is_unwindable_machine(elf.machine())) return;
  try {
    read(elf, *section, names);
  } catch (const MalformedData&) {
    functions_.clear();
  }
  functions_.shrink_to_fit();
  sizes_.shrink_to_fit();
  claim_.resize((functions_.size() * sizeof(GoFunction)) + sizes_.size());
}

uint64_t GoTable::bytes_to_read(const ElfFile& elf) {
  const ElfSection* section = go_section(elf);
  return section != nullptr ? section->size : 0;
}

void GoTable::read(const ElfFile& elf, const ElfSection& table, SymbolTable* names) {
  const auto header = ByteReader(elf.read(table, 0, sizeof(GoHeader))).fixed<GoHeader>();
  if ((header.magic != kGo118Magic && header.magic != kGo120Magic) || header.pointer_bytes != 8) return;
  text_ = header.text;
  // Where the table leaves it open, Go's code starts the section, unless a C linker has put its own first.
  if (const ElfSection* text = elf.section(".text");
      text_ == 0 && text != nullptr && elf.section(".eh_frame") == nullptr)
    text_ = text->address;
  if (text_ == 0) return;

  // The first three are read in order. Functions share their tables of values, so those are not.
  constexpr size_t kPieceBytes = size_t{32} << 10;
  SectionWindow index(elf, table, kPieceBytes);
  SectionWindow records(elf, table, kPieceBytes);
  SectionWindow texts(elf, table, kPieceBytes / 8);
  SectionWindow values(elf, table, 0);
  for (uint64_t number = 0; number < header.functions; ++number) {
    const auto [start, place, end] =
        ByteReader(index.at(header.functions_offset + (8 * number), 12)).fixed<std::array<uint32_t, 3>>();
    // runtime._func.
    ByteReader record(records.at(header.functions_offset + place, 48));
    const auto fields = record.fixed<std::array<uint32_t, 9>>();
    record.bytes(header.magic == kGo120Magic ? 5 : 1);
    const auto flags = record.fixed<uint8_t>();
    const std::string_view name = texts.text_at(header.names_offset + fields[1], kMaxNameBytes);
    if (end < start || sizes_.size() > table.size) ByteReader::fail("Go's table is out of order");

    GoFunction function{start, static_cast<uint32_t>(sizes_.size())};
    std::string_view sizes;
    // The scheduler runs below mcall, on behalf of no goroutine.
    if ((flags & kTopFrame) != 0 || name == "runtime.mcall") {
      function.kind = UnwindRule::Kind::root;
    } else if ((flags & kSwitchesStack) == 0 && fields[4] != 0) {
      function.kind = UnwindRule::Kind::offset;
      sizes = value_table_at(values, header.values_offset + fields[4]);
    }
    // Each list is there twice while it moves to a larger block.
    has_left_out_ = !claim_.grow(2 * (sizeof function + sizes.size()));
    if (has_left_out_) return;
    functions_.push_back(function);
    sizes_ += sizes;
    end_ = end;
    if (names != nullptr) names->add(text_ + start, end - start, name, {});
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
