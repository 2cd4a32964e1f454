#include "symbolizer/unwind/code_reading.h"

#include <absl/container/flat_hash_set.h>
#include <dwarf.h>

#include <deque>
#include <ranges>
#include <utility>

#include "symbolizer/unwind/instructions.h"

namespace corescope {
namespace {

/// The instructions that one search follows. Few functions have as many.
constexpr size_t kMostInstructions = 3000;
constexpr int64_t kWord = 8;
/// The ABI has the stack pointer on a multiple of this at each call.
constexpr int64_t kCallAlignment = 16;

/// What a register holds, in terms of the registers where the search began.
struct Known {
  enum class Kind : uint8_t { unknown, sum, loaded };
  Kind kind = Kind::unknown;
  uint8_t base = 0;
  int64_t offset = 0;  ///< It is `base` plus this, or was loaded from there.

  bool is_sum() const { return kind == Kind::sum; }
  Known plus(int64_t more) const { return is_sum() ? Known{kind, base, offset + more} : Known{}; }
  bool operator==(const Known&) const = default;
};

constexpr Known initial(uint8_t number) { return {Known::Kind::sum, number, 0}; }

/// One way through the code, and what it has done to the three registers that a rule is about.
struct Path {
  uint64_t address = 0;
  Known sp = initial(kSp);
  Known bp = initial(kBp);
  Known bx = initial(kBx);
  /// Where the first values of those two were pushed.
  Known bp_home{};
  Known bx_home{};
  Known sp_at_call{};  ///< At the first call.

  Known* tracked(unsigned number) {
    if (number == kSp) return &sp;
    if (number == kBp) return &bp;
    return number == kBx ? &bx : nullptr;
  }

  Known load(Known from) const {
    if (!from.is_sum()) return {};
    if (from == bp_home) return initial(kBp);
    return from == bx_home ? initial(kBx) : Known{Known::Kind::loaded, from.base, from.offset};
  }

  void push(unsigned source) {
    const Known* value = tracked(source);
    sp = sp.plus(-kWord);
    if (value != nullptr && *value == initial(kBp) && !bp_home.is_sum()) bp_home = sp;
    if (value != nullptr && *value == initial(kBx) && !bx_home.is_sum()) bx_home = sp;
  }

  void pop(unsigned target) {
    const Known value = load(std::exchange(sp, sp.plus(kWord)));
    if (Known* to = tracked(target)) *to = value;
  }

  void carry_out(const Instruction& instruction) {
    using Effect = Instruction::Effect;
    Known* const target = tracked(instruction.target);
    const Known* const source = tracked(instruction.source);
    const Known sum = source != nullptr ? source->plus(instruction.amount) : Known{};
    switch (instruction.effect) {
      case Effect::push: push(instruction.source); break;
      case Effect::pop: pop(instruction.target); break;
      case Effect::leave:
        sp = bp;
        pop(kBp);
        break;
      case Effect::call:
        if (!sp_at_call.is_sum()) sp_at_call = sp;
        break;
      case Effect::sum:
      case Effect::load:
      case Effect::clear:
      case Effect::other:
        if (target == nullptr) break;
        *target = instruction.effect == Effect::sum
                      ? sum
                      : (instruction.effect == Effect::load ? load(sum) : Known{});
        break;
      default: break;
    }
    address = instruction.end();
  }
};

/// Follows every branch from `start` until `is_wanted` takes a path. Its instruction is empty where a jump
/// has left the code. Paths with fewer calls come first, since a call may never return. With
/// `leaps_first`, a branch forwards is taken before it is passed.
template <class IsWanted>
std::optional<Path> search(const MemoryCopy& code, uint64_t start, size_t& budget, const IsWanted& is_wanted,
                           bool leaps_first = false) {
  using Effect = Instruction::Effect;
  absl::flat_hash_set<uint64_t> seen;
  for (std::deque<Path> paths{{start}}; !paths.empty() && budget > 0; --budget) {
    Path path = paths.front();
    paths.pop_front();
    const bool is_outside = !code.holds(path.address);
    const auto instruction = decode_instruction(code, path.address);
    if ((instruction || is_outside) && is_wanted(path, instruction)) return path;
    if (!instruction || !seen.insert(path.address).second) continue;
    path.carry_out(*instruction);
    const Effect effect = instruction->effect;
    if (effect == Effect::call) {
      if (code.holds(path.address)) paths.push_back(path);
      continue;
    }
    const bool goes_on = !instruction->ends_flow() && code.holds(path.address);
    const bool leaps = effect == Effect::branch && code.holds(instruction->destination) &&
                       instruction->destination > path.address && leaps_first;
    if (goes_on && leaps) paths.push_front(path);
    if (effect == Effect::branch || effect == Effect::jump)
      paths.emplace_front(path).address = instruction->destination;
    if (goes_on && !leaps) paths.push_front(path);
  }
  return std::nullopt;
}

int8_t slot_at(Known place, Known cfa) {
  const int64_t slot = (place.offset - cfa.offset) / kWord;
  const bool fits =
      place.kind != Known::Kind::unknown && place.base == cfa.base && slot < 0 && slot >= INT8_MIN;
  return fits ? static_cast<int8_t>(slot) : int8_t{0};
}

UnwindRule offset_rule(uint8_t base, int64_t size, int8_t bp_slot, int8_t bx_slot) {
  if (size <= 0 || !std::in_range<int32_t>(size)) return {};
  return {UnwindRule::Kind::offset, base, bp_slot, bx_slot, static_cast<int32_t>(size)};
}

/// The way to the function's return shows what it has put on the stack.
UnwindRule rule_by_return(const MemoryCopy& code, uint64_t start, bool is_after_call, bool checks_alignment) {
  const auto returns = [&](const Path& path, const std::optional<Instruction>& next) {
    // An indirect jump that follows an epilogue is a tail call. Any other is a switch.
    const bool is_tail_call = !next || (next->effect == Instruction::Effect::indirect_jump &&
                                        path.sp.base == kSp && path.sp.offset > 0);
    if (!path.sp.is_sum() || (!is_tail_call && next->effect != Instruction::Effect::ret)) return false;
    // Otherwise a call that never returns has led into the next function.
    const auto is_aligned = [&](Known at_call) {
      return !checks_alignment || !at_call.is_sum() || at_call.base != path.sp.base ||
             (path.sp.offset + kWord - at_call.offset) % kCallAlignment == 0;
    };
    return is_aligned(path.sp_at_call) && (!is_after_call || is_aligned(initial(kSp)));
  };
  size_t budget = kMostInstructions;
  auto path = search(code, start, budget, returns);
  // Such as a numerical kernel, which has unrolled loops for every size.
  if (!path && std::exchange(budget, 4 * kMostInstructions) == 0)
    path = search(code, start, budget, returns, /*leaps_first=*/true);
  if (!path) return {};
  const Known cfa = path->sp.plus(kWord);
  const auto slot_of = [cfa](Known value) {
    return value.kind == Known::Kind::loaded ? slot_at(value, cfa) : int8_t{0};
  };
  return offset_rule(cfa.base, cfa.offset, slot_of(path->bp), slot_of(path->bx));
}

/// For a function that never returns. Its start is the nearest place that follows the end of other code, and
/// from which a prologue leads to `wanted`.
UnwindRule rule_by_prologue(const MemoryCopy& code, std::span<const Instruction> before, uint64_t wanted) {
  size_t budget = 4 * kMostInstructions;
  for (size_t next = before.size(); next-- > 0 && budget > 0;) {
    const Instruction& first = before[next];
    const bool may_start = next == 0 ? first.address == code.base
                                     : before[next - 1].ends_flow() ||
                                           before[next - 1].effect == Instruction::Effect::nop ||
                                           before[next - 1].effect == Instruction::Effect::call;
    if (!may_start) continue;
    const auto path = search(code, first.address, budget,
                             [wanted](const Path& at, const auto&) { return at.address == wanted; });
    if (!path) continue;
    const Known cfa = initial(kSp).plus(kWord);
    const int8_t bp_slot = slot_at(path->bp_home, cfa);
    const int8_t bx_slot = slot_at(path->bx_home, cfa);
    if (path->bp.is_sum() && path->bp.base == kSp && bp_slot == -2)
      return offset_rule(kBp, kWord - path->bp.offset, bp_slot, bx_slot);
    const Known at_call = path->sp_at_call.is_sum() ? path->sp_at_call : path->sp;
    if (path->sp.is_sum() && path->sp.base == kSp && (kWord - at_call.offset) % kCallAlignment == 0)
      return offset_rule(kSp, kWord - path->sp.offset, bp_slot, bx_slot);
  }
  return {};
}

/// The instructions from up to `reach` bytes before `address`, and the one that holds it. Decoding that
/// begins in the middle of one falls into step within a few.
std::vector<Instruction> instructions_up_to(const MemoryCopy& code, uint64_t address, uint64_t reach) {
  std::vector<Instruction> result;
  for (uint64_t next = address - std::min(reach, address - code.base); next <= address;) {
    const auto instruction = decode_instruction(code, next);
    if (instruction) result.push_back(*instruction);
    next = instruction ? instruction->end() : next + 1;
  }
  return result;
}

/// A new thread or process clears the frame pointer just before its first call.
bool starts_thread(std::span<const Instruction> before) {
  constexpr size_t kLongestStart = 6;
  bool is_cleared = false;
  for (const Instruction& instruction : before.last(std::min(before.size(), kLongestStart))) {
    if (instruction.effect == Instruction::Effect::system_call) is_cleared = false;
    is_cleared =
        is_cleared || (instruction.effect == Instruction::Effect::clear && instruction.target == kBp);
  }
  return is_cleared && std::ranges::count(before.last(std::min(before.size(), 2 * kLongestStart)),
                                          Instruction::Effect::system_call, &Instruction::effect) != 0;
}

}  // namespace

UnwindRule rule_from_code(const MemoryCopy& code, uint64_t address) {
  constexpr uint64_t kToFallIntoStep = 128;
  constexpr uint64_t kLongestEndlessFunction = 16 << 10;
  const std::vector<Instruction> near = instructions_up_to(code, address, kToFallIntoStep);
  if (near.empty()) return {};
  const Instruction& last = near.back();
  const bool is_return_address = last.address != address;
  if (is_return_address && last.end() != address + 1) return {};
  // An address that no call has pushed was put there by whoever set up a fiber.
  if (is_return_address && last.effect != Instruction::Effect::call)
    return {last.ends_flow() || last.effect == Instruction::Effect::nop ? UnwindRule::Kind::root
                                                                        : UnwindRule::Kind::unknown};
  if (is_return_address && starts_thread(near)) return {UnwindRule::Kind::root};

  const uint64_t start = is_return_address ? address + 1 : address;
  UnwindRule rule = rule_by_return(code, start, is_return_address, /*checks_alignment=*/true);
  if (rule.kind == UnwindRule::Kind::unknown)
    rule = rule_by_prologue(code, instructions_up_to(code, address, kLongestEndlessFunction), last.address);
  // A compiler need not align the stack for a callee that it can see.
  if (rule.kind == UnwindRule::Kind::unknown)
    rule = rule_by_return(code, start, is_return_address, /*checks_alignment=*/false);
  return rule;
}

bool is_signal_return(const MemoryCopy& code, uint64_t address) {
  using std::operator""sv;
  const std::string_view bytes = code.from(address);
  // mov $15, %rax or %eax; syscall.
  return bytes.starts_with("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv) ||
         bytes.starts_with("\xb8\x0f\0\0\0\x0f\x05"sv);
}

UnwindRow signal_return_row() {
  // struct ucontext has them from this offset on, in this order.
  constexpr uint64_t kFirstRegister = 40;
  constexpr std::array<unsigned, kRegisterCount> kOrder = {8, 9,   10,  11, 12, 13, 14,  15, 5,
                                                           4, kBp, kBx, 1,  0,  2,  kSp, kIp};
  UnwindRow row{{{DW_OP_bregx, kSp, 0}}, {}, true};
  for (size_t place = 0; place < kOrder.size(); ++place)
    row.registers[kOrder[place]] = {{DW_OP_bregx, kSp, kFirstRegister + (place * kWord)}};
  return row;
}

}  // namespace corescope
