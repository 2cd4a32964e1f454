#include "symbolizer/unwind/architecture.h"

#include <elf.h>

#include <bit>

#include "formats/bytes/byte_reader.h"

namespace corescope {

Registers registers_of(const SampleRecord& sample) {
  constexpr unsigned kNone = kRegisterCount;
  static constexpr std::array<unsigned, 24> kDwarfNumber = {
      0,     kBx,   2,     1,     4, 5, kBp, kSp, kIp, kNone, kNone, kNone,
      kNone, kNone, kNone, kNone, 8, 9, 10,  11,  12,  13,    14,    15};
  Registers registers;
  ByteReader in(sample.registers);
  for (uint64_t left = sample.register_mask; left != 0 && in.remaining() >= sizeof(uint64_t);
       left &= left - 1) {
    const auto number = static_cast<size_t>(std::countr_zero(left));
    const auto value = in.fixed<uint64_t>();
    if (number < kDwarfNumber.size() && kDwarfNumber[number] != kNone)
      registers.set(kDwarfNumber[number], value);
  }
  return registers;
}

bool is_unwindable_machine(unsigned elf_machine) { return elf_machine == EM_X86_64 || elf_machine == EM_386; }

unsigned register_of_32_bit(uint64_t number) {
  static constexpr std::array<unsigned, 9> kOurs = {0, 2, 1, kBx, kSp, kBp, 4, 5, kIp};
  return number < kOurs.size() ? kOurs[number] : kRegisterCount;
}

int32_t lazy_plt_frame_words(uint64_t offset) {
  // An entry is jmp (6 bytes), push (5), jmp. It leads to the 16-byte header: push (6), jmp.
  if (offset < 16) return offset < 6 ? 2 : 3;
  return offset % 16 < 11 ? 1 : 2;
}

std::optional<uint64_t> plt_stub_slot(std::string_view stub, uint64_t address) {
  ByteReader in(stub);
  for (const std::string_view prefix : {"\xf3\x0f\x1e\xfa" /* endbr64 */, "\xf2" /* bnd */}) {
    if (in.rest().starts_with(prefix)) in.bytes(prefix.size());
  }
  if (in.remaining() < 6 || in.bytes(2) != "\xff\x25" /* jmp *disp32(%rip) */) return std::nullopt;
  const auto displacement = static_cast<uint64_t>(int64_t{in.fixed<int32_t>()});
  return address + (stub.size() - in.remaining()) + displacement;
}

}  // namespace corescope
