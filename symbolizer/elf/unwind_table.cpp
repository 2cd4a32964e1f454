#include "symbolizer/elf/unwind_table.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <span>

#include "formats/bytes/byte_reader.h"

namespace corescope {
namespace {

constexpr size_t kMaxExpressionLength = 32;
constexpr size_t kMaxRows = size_t{1} << 16;

/// Where a frame keeps one of its caller's registers.
class SavedRegister {
 public:
  SavedRegister(Dwarf_Frame* frame, unsigned number) {
    if (dwarf_frame_register(frame, static_cast<int>(number), storage_.data(), &operations_, &count_) != 0) {
      operations_ = nullptr;
      count_ = 0;
    }
  }
  SavedRegister(const SavedRegister&) = delete;

  /// libdw also says this of an rbx that the function never touches, so it means nothing for that.
  bool undefined() const { return count_ == 0 && operations_ != nullptr; }
  std::span<const Dwarf_Op> location() const { return {operations_, count_}; }

  /// In words from the CFA; 0 if it is not saved; empty if it is saved in a way that a simple rule cannot
  /// hold.
  std::optional<int8_t> slot() const {
    if (count_ == 0) return 0;
    if (count_ != 2 || operations_[0].atom != DW_OP_call_frame_cfa ||
        operations_[1].atom != DW_OP_plus_uconst) {
      return std::nullopt;
    }
    const auto offset = static_cast<int64_t>(operations_[1].number);
    if (offset % 8 != 0 || offset == 0 || !std::in_range<int8_t>(offset / 8)) return std::nullopt;
    return static_cast<int8_t>(offset / 8);
  }

 private:
  std::array<Dwarf_Op, 3> storage_{};
  Dwarf_Op* operations_ = nullptr;
  size_t count_ = 0;
};

DwarfExpression copy_of(std::span<const Dwarf_Op> operations) {
  // An operation that the evaluator refuses.
  if (operations.size() > kMaxExpressionLength) return {{DW_OP_hi_user}};
  DwarfExpression expression;
  for (const Dwarf_Op& operation : operations)
    expression.push_back({operation.atom, operation.number, operation.number2});
  return expression;
}

SymbolTable read_function_ranges(const ElfFile& elf) {
  SymbolTable functions;
  const ElfSection* section = elf.section(".eh_frame");
  Elf_Data* data =
      section != nullptr ? elf_rawdata(elf_getscn(elf.handle(), section->index), nullptr) : nullptr;
  if (data == nullptr || data->d_buf == nullptr) return functions;
  const auto* ident = reinterpret_cast<const unsigned char*>(elf_getident(elf.handle(), nullptr));
  absl::flat_hash_map<Dwarf_Off, uint8_t> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0; dwarf_next_cfi(ident, data, true, offset, &next, &entry) == 0;
       offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      // In every augmentation that compilers emit, the encoding of addresses is the last byte.
      const size_t size = entry.cie.augmentation_data_size;
      if (size != 0 && entry.cie.augmentation_data != nullptr)
        encodings[offset] = entry.cie.augmentation_data[size - 1];
      continue;
    }
    const uint8_t encoding = encodings[entry.fde.CIE_pointer];
    const bool relative = encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
    ByteReader in(
        {reinterpret_cast<const char*>(entry.fde.start), reinterpret_cast<const char*>(entry.fde.end)});
    if (in.remaining() < 8 || (!relative && encoding != DW_EH_PE_udata4)) continue;
    const uint64_t here =
        section->address + static_cast<uint64_t>(entry.fde.start - static_cast<uint8_t*>(data->d_buf));
    const uint64_t start =
        relative ? here + static_cast<uint64_t>(int64_t{in.fixed<int32_t>()}) : in.fixed<uint32_t>();
    functions.add(start, in.fixed<uint32_t>(), "", {});
  }
  functions.finish();
  return functions;
}

}  // namespace

UnwindTable::UnwindTable(std::unique_ptr<ElfFile> elf) : elf_(std::move(elf)), cfi_(nullptr, dwarf_cfi_end) {
  if (elf_->section(".eh_frame") != nullptr && is_unwindable_machine(elf_->machine())) {
    for (const ElfSection& section : elf_->sections()) {
      if (section.name.starts_with(".eh_frame"))
        table_bytes_ += std::min(section.size, kMaxElfSectionBytes + 1);
    }
    if (table_bytes_ <= kMaxElfSectionBytes) cfi_.reset(dwarf_getcfi_elf(elf_->handle()));
  }
  if (!cfi_) table_bytes_ = 0;
  elf_->close_file();
}

UnwindRule UnwindTable::rule_at(uint64_t address) {
  const auto cached = ranges_.upper_bound(address);
  if (cached != ranges_.end() && cached->second.start <= address) return cached->second.rule;

  Dwarf_Frame* found = nullptr;
  if (dwarf_cfi_addrframe(cfi_.get(), address, &found) != 0) return rule_without_table(address);
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  Dwarf_Addr end = 0;
  bool signal_frame = false;
  if (dwarf_frame_info(found, nullptr, &end, &signal_frame) != kIp || end <= address) return {};
  if (cached != ranges_.end() && cached->first == end) {
    cached->second.start = address;
    return cached->second.rule;
  }
  return ranges_.try_emplace(cached, end, Range{address, translate(found, signal_frame)})->second.rule;
}

UnwindRule UnwindTable::translate(Dwarf_Frame* frame, bool signal_frame) {
  const SavedRegister return_address(frame, kIp);
  if (return_address.undefined()) return {UnwindRule::Kind::root};
  Dwarf_Op* cfa = nullptr;
  size_t cfa_length = 0;
  if (dwarf_frame_cfa(frame, &cfa, &cfa_length) != 0 || cfa_length == 0) return {};

  const auto bp_slot = SavedRegister(frame, kBp).slot();
  const auto bx_slot = SavedRegister(frame, kBx).slot();
  const auto offset = static_cast<int64_t>(cfa->number2);
  if (!signal_frame && cfa_length == 1 && cfa->atom == DW_OP_bregx && cfa->number < kIp &&
      std::in_range<int32_t>(offset) && return_address.slot() == -1 && bp_slot && bx_slot) {
    return {UnwindRule::Kind::offset, static_cast<uint8_t>(cfa->number), *bp_slot, *bx_slot,
            static_cast<int32_t>(offset)};
  }

  if (rows_.size() == kMaxRows) return {};
  UnwindRow& row = rows_.emplace_back();
  row.signal_frame = signal_frame;
  row.cfa = copy_of({cfa, cfa_length});
  for (unsigned number = 0; number < kRegisterCount; ++number) {
    // The caller's stack pointer is the CFA unless a row says otherwise, which libdw spells out as a rule.
    row.registers[number] = copy_of(SavedRegister(frame, number).location());
  }
  return {.kind = UnwindRule::Kind::row, .value = static_cast<int32_t>(rows_.size() - 1)};
}

UnwindRule UnwindTable::rule_without_table(uint64_t address) const {
  if (!is_unwindable_machine(elf_->machine())) return {};
  // The dynamic loader's entry code has no FDE. It is a few dozen bytes that call and then jump.
  constexpr uint64_t kEntryCodeBytes = 64;
  if (elf_->entry_point() != 0 && address - elf_->entry_point() < kEntryCodeBytes)
    return {UnwindRule::Kind::root};
  for (const ElfSection& section : elf_->sections()) {
    if (address - section.address >= section.size ||
        !(section.name.starts_with(".plt") || section.name == ".iplt")) {
      continue;
    }
    const bool lazy = section.name == ".plt" && elf_->section(".dynsym") != nullptr;
    return {.kind = UnwindRule::Kind::offset,
            .value = lazy ? lazy_plt_frame_size(address - section.address) : 8};
  }
  return {};
}

std::optional<uint64_t> UnwindTable::function_start(uint64_t address) {
  if (!cfi_) return std::nullopt;
  if (!functions_) functions_ = read_function_ranges(*elf_);
  const auto function = functions_->find(address);
  return function ? std::optional(function->start) : std::nullopt;
}

size_t UnwindTable::memory() const {
  // libdw keeps about 100 bytes for each FDE that it has looked at.
  return table_bytes_ + (ranges_.size() * 128) + (rows_.size() * sizeof(UnwindRow)) +
         (functions_ ? functions_->memory() : 0);
}

}  // namespace corescope
