#include "symbolizer/unwind/instructions.h"

#include <Zydis/Zydis.h>

namespace corescope {
namespace {

using Effect = Instruction::Effect;

unsigned dwarf_number(ZydisRegister name) {
  switch (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name)) {
    case ZYDIS_REGISTER_RSP: return kSp;
    case ZYDIS_REGISTER_RBP: return kBp;
    case ZYDIS_REGISTER_RBX: return kBx;
    default: return Instruction::kNoRegister;
  }
}

unsigned register_of(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_number(operand.reg.value)
                                                     : Instruction::kNoRegister;
}

/// For an instruction that writes all of the register in its first operand.
void describe_assignment(ZydisMnemonic mnemonic, const ZydisDecodedOperand& from, Instruction& result) {
  const bool is_place = from.type == ZYDIS_OPERAND_TYPE_MEMORY && from.mem.index == ZYDIS_REGISTER_NONE;
  if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
      from.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    result.effect = Effect::sum;
    result.source = result.target;
    result.amount = mnemonic == ZYDIS_MNEMONIC_ADD ? from.imm.value.s : -from.imm.value.s;
  } else if (mnemonic == ZYDIS_MNEMONIC_MOV && from.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    result.effect = Effect::sum;
    result.source = register_of(from);
  } else if ((mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA) && is_place) {
    result.effect = mnemonic == ZYDIS_MNEMONIC_LEA ? Effect::sum : Effect::load;
    result.source = dwarf_number(from.mem.base);
    result.amount = from.mem.disp.value;
  }
}

Effect effect_on_flow(const ZydisDecodedInstruction& decoded, const ZydisDecodedOperand& first) {
  switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_CALL: return Effect::call;
    case ZYDIS_CATEGORY_SYSCALL: return Effect::system_call;
    case ZYDIS_CATEGORY_COND_BR:
      return first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? Effect::branch : Effect::other;
    case ZYDIS_CATEGORY_UNCOND_BR:
      return first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? Effect::jump : Effect::indirect_jump;
    case ZYDIS_CATEGORY_RET: return Effect::ret;
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP: return Effect::nop;
    default: break;
  }
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_INT3: return Effect::trap;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ: return Effect::push;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ: return Effect::pop;
    case ZYDIS_MNEMONIC_LEAVE: return Effect::leave;
    default: return Effect::other;
  }
}

}  // namespace

std::optional<Instruction> decode_instruction(const MemoryCopy& code, uint64_t address) {
  const std::string_view bytes = code.from(address);
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecoderContext context;
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, 2> operands{};
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes.data(), bytes.size(), &decoded)))
    return std::nullopt;
  const auto count = std::min<ZyanU8>(decoded.operand_count_visible, operands.size());
  ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands.data(), count);
  const auto& [first, second] = operands;

  Instruction result{address, decoded.length, effect_on_flow(decoded, first)};
  for (const ZydisDecodedOperand& operand : operands) {
    if (ZyanU64 place = 0; ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded, &operand, address, &place)))
      result.destination = place;
  }
  if (result.effect == Effect::push) result.source = register_of(first);
  if ((first.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) result.target = register_of(first);
  if (result.effect != Effect::other || result.target == Instruction::kNoRegister) return result;
  if (decoded.mnemonic == ZYDIS_MNEMONIC_XOR && register_of(second) == result.target) {
    result.effect = Effect::clear;
  } else if (first.size == 64) {
    describe_assignment(decoded.mnemonic, second, result);
  }
  return result;
}

}  // namespace corescope
