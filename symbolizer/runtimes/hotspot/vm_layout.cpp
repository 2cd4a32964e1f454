#include "symbolizer/runtimes/hotspot/vm_layout.h"

namespace corescope {
namespace {

struct WantedEntry {
  std::string_view type;
  std::string_view field;  ///< Empty for the type's size.
  uint64_t VmLayout::* value;
};

constexpr auto kWantedEntries = std::to_array<WantedEntry>({
    {"CodeCache", "_heaps", &VmLayout::code_heaps},
    {"AbstractInterpreter", "_code", &VmLayout::interpreter_code},
    {"StubRoutines", "_call_stub_return_address", &VmLayout::call_stub_return},
    {"GrowableArrayBase", "_len", &VmLayout::array_length},
    {"GrowableArray<int>", "_data", &VmLayout::array_data},
    {"StubQueue", "_stub_buffer", &VmLayout::queue_buffer},
    {"StubQueue", "_buffer_limit", &VmLayout::queue_limit},
    {"CodeHeap", "_memory", &VmLayout::heap_memory},
    {"CodeHeap", "_segmap", &VmLayout::heap_segment_map},
    {"CodeHeap", "_log2_segment_size", &VmLayout::heap_segment_shift},
    {"VirtualSpace", "_low", &VmLayout::space_low},
    {"VirtualSpace", "_high_boundary", &VmLayout::space_limit},
    {"HeapBlock::Header", "_used", &VmLayout::block_used},
    {"HeapBlock", "", &VmLayout::block_bytes},
    {"CodeBlob", "_name", &VmLayout::blob_name},
    {"CodeBlob", "_size", &VmLayout::blob_bytes},
    {"CodeBlob", "_frame_complete_offset", &VmLayout::blob_frame_complete},
    {"CodeBlob", "_frame_size", &VmLayout::blob_frame_words},
    {"CodeBlob", "_code_begin", &VmLayout::blob_code_begin},
    {"CodeBlob", "_code_end", &VmLayout::blob_code_end},
    {"CompiledMethod", "_method", &VmLayout::compiled_method},
    {"CompiledMethod", "_scopes_data_begin", &VmLayout::compiled_scopes},
    {"CompiledMethod", "_deopt_handler_begin", &VmLayout::compiled_deopt_handler},
    {"CompiledMethod", "_deopt_mh_handler_begin", &VmLayout::compiled_deopt_mh_handler},
    {"nmethod", "_compile_id", &VmLayout::compiled_id},
    {"nmethod", "_verified_entry_point", &VmLayout::compiled_entry},
    {"nmethod", "_orig_pc_offset", &VmLayout::compiled_original_pc},
    {"nmethod", "_metadata_offset", &VmLayout::compiled_metadata},
    {"nmethod", "_scopes_pcs_offset", &VmLayout::compiled_places},
    {"nmethod", "_dependencies_offset", &VmLayout::compiled_places_end},
    {"PcDesc", "_pc_offset", &VmLayout::place_pc},
    {"PcDesc", "_scope_decode_offset", &VmLayout::place_scope},
    {"PcDesc", "", &VmLayout::place_bytes},
    {"Method", "_constMethod", &VmLayout::method_constant},
    {"ConstMethod", "_constants", &VmLayout::constant_pool},
    {"ConstMethod", "_constMethod_size", &VmLayout::constant_words},
    {"ConstMethod", "_flags", &VmLayout::constant_flags},
    {"ConstMethod", "_code_size", &VmLayout::constant_code_bytes},
    {"ConstMethod", "_name_index", &VmLayout::constant_name},
    {"ConstMethod", "", &VmLayout::constant_bytes},
    {"ConstantPool", "_tags", &VmLayout::pool_tags},
    {"ConstantPool", "_pool_holder", &VmLayout::pool_holder},
    {"ConstantPool", "_length", &VmLayout::pool_length},
    {"ConstantPool", "_source_file_name_index", &VmLayout::pool_source_file},
    {"ConstantPool", "", &VmLayout::pool_bytes},
    {"Klass", "_name", &VmLayout::class_name},
    {"Symbol", "_length", &VmLayout::symbol_length},
    {"Symbol", "_body", &VmLayout::symbol_body},
});

struct VmStructEntry {
  uint64_t type, field, field_type, is_static, offset, address;
};
struct VmTypeEntry {
  uint64_t type, superclass;
  std::array<int32_t, 4> kinds;
  uint64_t size;
};

}  // namespace

std::optional<VmLayout> read_vm_layout(const HotSpotBuild& build, ProcessMemory& memory) {
  constexpr size_t kMostEntries = 4096;
  constexpr size_t kLongestName = 128;
  constexpr unsigned kFirstToSkipZero = 20;
  VmLayout layout{};
  layout.numbers_skip_zero = build.version >= kFirstToSkipZero;
  std::array<bool, kWantedEntries.size()> is_found{};
  const auto take = [&](uint64_t type_name, uint64_t field_name, uint64_t value) {
    const std::string type = memory.text(type_name, kLongestName);
    if (std::ranges::count(kWantedEntries, type, &WantedEntry::type) == 0) return;
    std::string field = memory.text(field_name, kLongestName);
    // A field that has become a structure is listed by its first member.
    field.resize(std::min(field.find('.'), field.size()));
    for (size_t place = 0; place < kWantedEntries.size(); ++place) {
      if (kWantedEntries[place].type != type || kWantedEntries[place].field != field ||
          field.empty() != (field_name == 0))
        continue;
      layout.*kWantedEntries[place].value = value;
      is_found[place] = true;
    }
  };
  for (size_t place = 0; place < kMostEntries; ++place) {
    const auto entry = memory.get<VmStructEntry>(memory.word(build.fields) + (place * sizeof(VmStructEntry)));
    if (entry.field == 0) break;
    take(entry.type, entry.field, static_cast<uint32_t>(entry.is_static) != 0 ? entry.address : entry.offset);
  }
  for (size_t place = 0; place < kMostEntries; ++place) {
    const auto entry = memory.get<VmTypeEntry>(memory.word(build.types) + (place * sizeof(VmTypeEntry)));
    if (entry.type == 0) break;
    take(entry.type, 0, entry.size);
  }
  return std::ranges::count(is_found, false) == 0 && layout.place_bytes >= sizeof(uint64_t)
             ? std::optional(layout)
             : std::nullopt;
}

uint8_t VmNumbers::byte() {
  if (bytes_.empty()) return 0;
  const auto value = static_cast<uint8_t>(bytes_.front());
  bytes_.remove_prefix(1);
  return value;
}

uint32_t VmNumbers::number() {
  // Pack200's UNSIGNED5: a byte from this value on is followed by another, which counts 64 times as much.
  constexpr uint32_t kContinues = 192;
  constexpr unsigned kMostBytes = 5;
  uint32_t sum = 0;
  for (unsigned place = 0; place < kMostBytes && !bytes_.empty(); ++place) {
    const uint32_t value = byte();
    sum += (value - skipped_) << (6 * place);
    if (value < kContinues) break;
  }
  return sum;
}

int32_t VmNumbers::signed_number() {
  const uint32_t value = number();
  return static_cast<int32_t>((value >> 1) ^ (0 - (value & 1)));
}

}  // namespace corescope
