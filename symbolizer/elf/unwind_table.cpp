#include "symbolizer/elf/unwind_table.h"

#include <dwarf.h>

#include <utility>

namespace corescope {
namespace {

/// In words from the CFA; 0 if the register is not saved; empty if it is saved in a way that a simple rule
/// cannot hold.
std::optional<int8_t> slot_of(const FrameRule& rule) {
  if (rule.kind <= FrameRule::Kind::undefined) return 0;
  if (rule.kind != FrameRule::Kind::at_offset || rule.offset % 8 != 0 || rule.offset == 0 ||
      !std::in_range<int8_t>(rule.offset / 8)) {
    return std::nullopt;
  }
  return static_cast<int8_t>(rule.offset / 8);
}

}  // namespace

UnwindTable::UnwindTable(const ElfFile& elf, const std::shared_ptr<MemoryShare>& share) : claim_(share) {
  if (!is_unwindable_machine(elf.machine())) return;
  entry_point_ = elf.entry_point();
  for (const std::string_view name : {".plt", ".plt.sec", ".plt.got", ".iplt"}) {
    if (const ElfSection* section = elf.section(name))
      stubs_.push_back(
          {section->address, section->size, name == ".plt" && elf.section(".dynsym") != nullptr});
  }
  read_frames(elf);
}

uint64_t UnwindTable::bytes_to_read(const ElfFile& elf) {
  const ElfSection* section = elf.section(".eh_frame");
  return section != nullptr ? section->size : 0;
}

void UnwindTable::read_frames(const ElfFile& elf) {
  const ElfSection* section = elf.section(".eh_frame");
  if (section == nullptr) return;
  const ElfSection* index = elf.section(".eh_frame_hdr");
  // An index has 8 bytes for each function, whose entry has at least 16, and it is there twice for a moment.
  const size_t index_bytes = index != nullptr ? 2 * index->size : section->size;
  lacking_bytes_ = section->size + index_bytes;
  if (lacking_bytes_ > claim_.share()->room()) return;
  auto bytes = elf.read_whole(*section, claim_);
  const auto listed = bytes && index != nullptr ? elf.read_whole(*index, claim_) : std::string();
  if (bytes && listed) {
    frames_ = {std::move(*bytes), section->address, *listed, index != nullptr ? index->address : 0};
    lacking_bytes_ = 0;
  }
  claim_.resize(frames_.memory());
}

UnwindRule UnwindTable::rule_at(uint64_t address) {
  const auto found = frames_.row_at(address);
  if (!found) return rule_without_table(address);
  const auto& [cfa, registers] = found->row;
  if (registers[kIp].kind == FrameRule::Kind::undefined) return {UnwindRule::Kind::root};
  if (cfa.kind == FrameRule::Kind::untouched) return {};

  const auto bp_slot = slot_of(registers[kBp]);
  const auto bx_slot = slot_of(registers[kBx]);
  if (!found->signal_frame && cfa.kind == FrameRule::Kind::in_register && cfa.number < kIp &&
      std::in_range<int32_t>(cfa.offset) && slot_of(registers[kIp]) == -1 && bp_slot && bx_slot) {
    return {UnwindRule::Kind::offset, static_cast<uint8_t>(cfa.number), *bp_slot, *bx_slot,
            static_cast<int32_t>(cfa.offset)};
  }
  return keep_row(*found);
}

DwarfExpression UnwindTable::location_of(const FrameRule& rule) const {
  using Kind = FrameRule::Kind;
  if (rule.kind <= Kind::undefined) return {};
  if (rule.kind == Kind::in_register) return {{DW_OP_regx, rule.number}};
  DwarfExpression location{{DW_OP_call_frame_cfa}};
  if (rule.kind == Kind::at_offset || rule.kind == Kind::is_offset) {
    location.push_back({DW_OP_plus_uconst, static_cast<uint64_t>(rule.offset)});
  } else {
    std::ranges::copy(frames_.expression_of(rule), std::back_inserter(location));
  }
  if (rule.kind == Kind::is_offset || rule.kind == Kind::is_expression)
    location.push_back({DW_OP_stack_value});
  return location;
}

UnwindRule UnwindTable::keep_row(const FoundRow& found) {
  // Some thousand rows. Cryptographic assembly has the most, with a few hundred.
  constexpr size_t kMostRowBytes = size_t{4} << 20;
  if (const auto kept = kept_rows_.find(found.key); kept != kept_rows_.end()) return kept->second;
  const FrameRule& cfa = found.row.cfa;
  UnwindRow row{cfa.kind == FrameRule::Kind::in_register
                    ? DwarfExpression{{DW_OP_bregx, cfa.number, static_cast<uint64_t>(cfa.offset)}}
                    : frames_.expression_of(cfa),
                {},
                found.signal_frame};
  size_t operations = row.cfa.capacity();
  for (unsigned number = 0; number < kRegisterCount; ++number)
    operations += (row.registers[number] = location_of(found.row.registers[number])).capacity();
  const size_t bytes = (2 * sizeof row) + (operations * sizeof(DwarfOperation));
  if (row_bytes_ > kMostRowBytes || !claim_.grow(bytes)) return {};
  row_bytes_ += bytes;
  rows_.push_back(std::move(row));
  return kept_rows_[found.key] = {.kind = UnwindRule::Kind::row,
                                  .value = static_cast<int32_t>(rows_.size() - 1)};
}

UnwindRule UnwindTable::rule_without_table(uint64_t address) const {
  // The dynamic loader's entry code has no FDE. It is a few dozen bytes that call and then jump.
  constexpr uint64_t kEntryCodeBytes = 64;
  if (entry_point_ != 0 && address - entry_point_ < kEntryCodeBytes) return {UnwindRule::Kind::root};
  for (const Stubs& stubs : stubs_) {
    if (address - stubs.address >= stubs.size) continue;
    return {.kind = UnwindRule::Kind::offset,
            .value = stubs.is_lazy ? lazy_plt_frame_size(address - stubs.address) : 8};
  }
  return {};
}

}  // namespace corescope
