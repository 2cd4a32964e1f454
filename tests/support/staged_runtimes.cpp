#include "tests/support/staged_runtimes.h"

#include <fmt/format.h>

#include "formats/text/scanning.h"
#include "symbolizer/runtimes/hotspot/hotspot.h"
#include "symbolizer/runtimes/v8/v8.h"

namespace corescope {
namespace {

using std::operator""sv;

/// As Debian's OpenJDK 17 publishes them. A type alone has its size, and the first three are variables.
constexpr std::string_view kJavaLayout = R"(CodeCache::_heaps 0 AbstractInterpreter::_code 8
  StubRoutines::_call_stub_return_address 16 GrowableArrayBase::_len 0 GrowableArray<int>::_data 8
  StubQueue::_stub_buffer 8 StubQueue::_buffer_limit 20 CodeHeap::_memory 8 CodeHeap::_segmap 120
  CodeHeap::_log2_segment_size 256 VirtualSpace::_low 16 VirtualSpace::_high_boundary 8 HeapBlock::Header::_used 8
  HeapBlock 16 CodeBlob::_name 96 CodeBlob::_size 12 CodeBlob::_frame_complete_offset 20 CodeBlob::_frame_size 28
  CodeBlob::_code_begin 32 CodeBlob::_code_end 40 CompiledMethod::_method 112 CompiledMethod::_scopes_data_begin 120
  CompiledMethod::_deopt_handler_begin 128 CompiledMethod::_deopt_mh_handler_begin 136 nmethod::_compile_id 304
  nmethod::_verified_entry_point 224 nmethod::_orig_pc_offset 300 nmethod::_metadata_offset 260
  nmethod::_scopes_pcs_offset 268 nmethod::_dependencies_offset 272 PcDesc::_pc_offset 0
  PcDesc::_scope_decode_offset 4 PcDesc 16 Method::_constMethod 8 ConstMethod::_constants 8
  ConstMethod::_constMethod_size 24 ConstMethod::_flags 28 ConstMethod::_code_size 32 ConstMethod::_name_index 34
  ConstMethod 48 ConstantPool::_tags 8 ConstantPool::_pool_holder 24 ConstantPool::_length 60
  ConstantPool::_source_file_name_index 54 ConstantPool 72 Klass::_name 24 Symbol::_length 4 Symbol::_body 6)";

uint64_t add_text(StagedRuntime& staged, std::string_view text) {
  return staged.add(std::string(text) + '\0');
}
uint64_t add_zeros(StagedRuntime& staged, size_t bytes) { return staged.add(std::string(bytes, '\0')); }

HotSpotBuild publish_java_layout(StagedRuntime& jvm, uint64_t variables) {
  uint64_t field = add_zeros(jvm, size_t{48} * 48);
  uint64_t type = add_zeros(jvm, size_t{40} * 5);
  const HotSpotBuild build{17, jvm.add_words({field}), jvm.add_words({type})};
  std::string_view rest = kJavaLayout;
  for (int place = 0; !rest.empty(); ++place) {
    const std::string_view name = take_word(rest);
    const uint64_t value = parse_number<uint64_t>(take_word(rest)).value();
    const size_t split = name.rfind("::");
    if (split == std::string_view::npos) {
      jvm.set(type, add_text(jvm, name));
      jvm.set(std::exchange(type, type + 40) + 32, value);
      continue;
    }
    jvm.set(field, add_text(jvm, name.substr(0, split)));
    jvm.set(field + 8, add_text(jvm, name.substr(split + 2)));
    jvm.set(field + 24, place < 3 ? 1 : 0);
    jvm.set(field + 32, value);
    jvm.set(std::exchange(field, field + 48) + 40, variables + value);
  }
  return build;
}

uint64_t add_symbol(StagedRuntime& jvm, std::string_view text) {
  return jvm.add(fmt::format("{}{}{}{}", "\0\0\0\0"sv, static_cast<char>(text.size()), '\0', text));
}

/// It has 16 bytes of bytecode, of which each half is a line. Returns its address and that of its bytecode.
std::pair<uint64_t, uint64_t> add_method(StagedRuntime& jvm, uint64_t pool, uint16_t name, uint8_t line) {
  const uint64_t constant =
      jvm.add(std::string(64, '\0') + fmt::format("\xff{}{}\x41", '\0', static_cast<char>(2 * line)) +
              std::string(4, '\0'));
  jvm.set(constant + 8, pool);
  jvm.set<uint32_t>(constant + 24, 9);
  jvm.set<std::array<uint16_t, 4>>(constant + 28, {1, 0, 16, name});
  return {jvm.add_words({0, constant}), constant + 48};
}

/// In two segments of 512 bytes. Its code is the last 256.
uint64_t make_blob(StagedRuntime& jvm, uint64_t block, std::string_view name) {
  const uint64_t blob = block + 16;
  jvm.set(block + 8, 1);
  jvm.set<uint32_t>(blob + 12, 1008);
  jvm.set<std::array<uint64_t, 2>>(blob + 32, {block + 768, block + 1024});
  jvm.set(blob + 96, add_text(jvm, name));
  return blob;
}

void set_position(StagedRuntime& staged, uint64_t ip, uint64_t sp, uint64_t bp) {
  staged.position.registers.set(kIp, ip);
  staged.position.registers.set(kSp, sp);
  staged.position.registers.set(kBp, bp);
}

constexpr uint64_t small(uint64_t number) { return number << 32; }

}  // namespace

uint64_t StagedRuntime::add(std::string_view bytes) {
  image.replace(used, bytes.size(), bytes);
  return kBase + std::exchange(used, (used + bytes.size() + 15) / 16 * 16);
}

uint64_t StagedRuntime::add_words(std::initializer_list<uint64_t> words) {
  return add({reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(uint64_t)});
}

ProcessMemory StagedRuntime::look(MonoTime now) const {
  const auto read = [this](uint64_t address, std::span<char> bytes) {
    const std::string_view rest = MemoryCopy{kBase, image}.from(address);
    if (rest.size() < bytes.size()) return MemoryAccess::unmapped;
    rest.copy(bytes.data(), bytes.size());
    return MemoryAccess::read;
  };
  return {read, now};
}

RuntimeStretch StagedRuntime::stretch_of(FrameWalker& walker, ProcessMemory& memory, Nanos age) const {
  const uint64_t sp = position.registers.values[kSp];
  RuntimeStretch stretch;
  walker.walk(position, {{sp, MemoryCopy{kBase, image}.from(sp).substr(0, 256)}}, memory.now() - age, memory,
              stretch);
  return stretch;
}

std::string StagedRuntime::walk(FrameWalker& walker, ProcessMemory memory, Nanos age) const {
  const RuntimeStretch stretch = stretch_of(walker, memory, age);
  if (memory.is_missed()) return "missed";
  if (stretch.is_unknown_build) return "unknown build";
  if (!stretch.handover.is_taken) return "not taken";
  std::string text;
  for (const RuntimeFrame& frame : stretch.frames)
    text += frame.function == nullptr
                ? "@ "
                : fmt::format("{}:{} ", frame.function->name,
                              frame.place != 0 ? frame.place : frame.function->first_line);
  if (stretch.handover.end) return text + std::string(kStackEndNames[index_of(*stretch.handover.end)]);
  return text + (stretch.next.registers.values[kIp] == kNativeCaller ? "native" : "elsewhere");
}

StagedRuntime staged_jvm() {
  StagedRuntime jvm;
  const uint64_t variables = add_zeros(jvm, 24);
  jvm.runtime = make_hotspot(publish_java_layout(jvm, variables));

  const uint64_t pool = jvm.add_words({0, jvm.add("\5\0\0\0\0\1\1\1\1"sv), 0,
                                       jvm.add_words({0, 0, 0, add_symbol(jvm, "com/Shop")}), 0, 0, 0, 0, 0,
                                       0, add_symbol(jvm, "Shop.java"), add_symbol(jvm, "main"),
                                       add_symbol(jvm, "total"), add_symbol(jvm, "price")});
  jvm.set<uint16_t>(pool + 54, 1);
  jvm.set<uint32_t>(pool + 60, 5);
  const auto [main, main_bytecode] = add_method(jvm, pool, 2, 10);
  const uint64_t total = add_method(jvm, pool, 3, 20).first;
  const uint64_t price = add_method(jvm, pool, 4, 30).first;

  const uint64_t code = add_zeros(jvm, 2048);
  const uint64_t heap = add_zeros(jvm, 264);
  jvm.set<std::array<uint64_t, 2>>(heap + 16, {code + 2048, code});
  jvm.set(heap + 136, jvm.add("\0\1\0\1"sv));
  jvm.set(heap + 256, 9);
  make_blob(jvm, code, "Interpreter");
  const uint64_t interpreter = code + 768;
  const uint64_t call_stub = code + 700;
  jvm.set<std::array<uint64_t, 3>>(variables, {jvm.add_words({1, jvm.add_words({heap})}),
                                               jvm.add_words({0, interpreter, small(256)}), call_stub});

  const uint64_t compiled = make_blob(jvm, code + 1024, "nmethod");
  const uint64_t instructions = code + 1792;
  std::fill_n(&jvm.image[instructions - StagedRuntime::kBase], 256, '\x90');
  jvm.set<uint32_t>(compiled + 28, 4);
  // Each scope is its caller's place, its method, and its bytecode plus one.
  jvm.set<std::array<uint64_t, 2>>(compiled + 112, {total, jvm.add("\0\0\1\x0a\1\2\2"sv)});
  jvm.set<std::array<uint32_t, 4>>(compiled + 260, {400, 0, 416, 448});
  jvm.set<std::array<uint64_t, 6>>(compiled + 400, {total, price, UINT32_MAX, 0, 64 + small(4), 0});
  jvm.code_identity = compiled + 304;
  jvm.inlined_callee = compiled + 408;

  const uint64_t sp = add_zeros(jvm, 256);
  const uint64_t main_bp = sp + 96;
  const uint64_t stub_bp = sp + 160;
  jvm.set<std::array<uint64_t, 2>>(sp + 16, {main_bp, interpreter + 10});
  jvm.set(main_bp - 64, main_bytecode + 2);
  jvm.set<std::array<uint64_t, 5>>(main_bp - 24, {main, 0, main_bp + 16, stub_bp, call_stub});
  jvm.set(stub_bp + 8, StagedRuntime::kNativeCaller);
  set_position(jvm, instructions + 40, sp, 0);
  return jvm;
}

StagedRuntime staged_node() {
  StagedRuntime node;
  node.runtime = make_v8(v8_build_of({{"major_E", 12},
                                      {"minor_E", 4},
                                      {"TaggedSize", 8},
                                      {"CodeKindBaseline", 10},
                                      {"type_SharedFunctionInfo__", 274},
                                      {"type_Script__", 167},
                                      {"type_ScopeInfo__", 272},
                                      {"type_BytecodeArray__", 205},
                                      {"type_FeedbackVector__", 258},
                                      {"type_InterpreterData__", 207},
                                      {"type_InstructionStream__", 210},
                                      {"type_Code__", 206},
                                      {"class_InstructionStream__instruction_start__", 32},
                                      {"class_Code__flags__", 48},
                                      {"class_Code__instruction_size__", 52},
                                      {"class_JSFunction__shared__", 32},
                                      {"class_SharedFunctionInfo__name_or_scope_info__", 16},
                                      {"class_SharedFunctionInfo__script__", 32},
                                      {"class_BytecodeArray__data__", 64},
                                      {"scopeinfo_idx_first_vars", 3}}));
  // The header of a page of the heap.
  node.set(StagedRuntime::kBase, 4);
  const uint64_t meta_map = node.add_words({0, 0}) + 1;
  node.set(meta_map - 1, meta_map);
  const auto map = [&](uint64_t type) { return node.add_words({meta_map, small(type)}) + 1; };
  const auto object = [&](std::initializer_list<uint64_t> words) { return node.add_words(words) + 1; };
  const auto with_bytes = [&](uint64_t type, std::string_view bytes) {
    const uint64_t result = object({map(type), small(bytes.size())});
    node.add(bytes);
    return result;
  };
  const auto string = [&](std::string_view text) { return with_bytes(8, text); };
  const uint64_t script = object(
      {map(167), string("main\ntotal\n\nprice"), string("/srv/shop.js"), 0, 0, 0, 0, 0, small(1), 0, 0, 0});
  node.script_id = script - 1 + 64;
  const auto shared = [&](uint64_t name, uint64_t position, uint64_t bytecode) {
    return object(
        {map(274), bytecode, object({map(272), 0, 0, 0, name, 0, string(""), small(position)}), 0, script});
  };
  const uint64_t bytecode = object({map(205)});
  const uint64_t main = shared(string("main"), 0, bytecode);
  const uint64_t closure = object({map(2066), 0, 0, 0, main});
  node.closure = closure - 1;
  // The script's weak list of its functions, of which the first has been collected.
  node.set(script - 1 + 88, object({map(247), small(2), 3, main + 2}));
  const uint64_t literals = object({map(247), small(1), shared(string("price"), 12, 0) + 2});
  node.inlined_callee = literals + 15;
  const uint64_t inlinings = with_bytes(212, std::string(16, '\0'));
  const uint64_t deopt =
      object({map(211), small(8), 0, 0, literals, 0, 0, 0, shared(string("total"), 5, 0), inlinings});
  // From offset 16 on, the position has the first inlined call.
  const uint64_t code =
      object({map(206), deopt, with_bytes(212, "\x20\x80\x80\x80\x80\x10"), 0, 0, 0, 12 + small(64)});
  node.code_identity = code + 51;
  // Its padding has the first word of the code that was there before.
  const uint64_t instructions = object({map(210), code, map(210), 0}) + 31;
  node.add(std::string(64, '\x90'));

  constexpr uint64_t kBuiltin = 0x50'0000;
  const uint64_t sp = add_zeros(node, 256);
  const uint64_t main_bp = sp + 96;
  const uint64_t entry_bp = sp + 160;
  node.set<std::array<uint64_t, 2>>(sp + 32, {main_bp, kBuiltin});
  node.set<std::array<uint64_t, 7>>(main_bp - 40,
                                    {small(70), bytecode, 0, closure, script, entry_bp, kBuiltin + 64});
  node.set<std::array<uint64_t, 3>>(entry_bp - 8, {2, 0, StagedRuntime::kNativeCaller});
  set_position(node, instructions + 40, sp, sp + 32);
  return node;
}

}  // namespace corescope
