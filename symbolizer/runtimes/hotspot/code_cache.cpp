#include "symbolizer/runtimes/hotspot/code_cache.h"

#include "symbolizer/unwind/instructions.h"

namespace corescope {
namespace {

constexpr uint32_t kSlotBytes = 8;

}  // namespace

bool CodeCache::start(ProcessMemory& memory) {
  constexpr uint32_t kMostHeaps = 8;
  if (interpreter_bytes_ != 0) return true;
  const uint64_t list = memory.word(layout_.code_heaps);
  heaps_.clear();
  for (uint64_t place = 0; place < std::min(memory.get<uint32_t>(list + layout_.array_length), kMostHeaps);
       ++place) {
    const uint64_t heap = memory.word(memory.word(list + layout_.array_data) + (place * kSlotBytes));
    heaps_.push_back({memory.word(heap + layout_.heap_memory + layout_.space_low),
                      memory.word(heap + layout_.heap_memory + layout_.space_limit),
                      memory.word(heap + layout_.heap_segment_map + layout_.space_low),
                      memory.get<uint32_t>(heap + layout_.heap_segment_shift) % 32});
  }
  const uint64_t queue = memory.word(layout_.interpreter_code);
  call_stub_return_ = memory.word(layout_.call_stub_return);
  interpreter_ = memory.word(queue + layout_.queue_buffer);
  // It is cut down to what it needs once it has been made, and the rest goes to other code.
  const uint64_t blob = start_of_blob(interpreter_, memory);
  const uint64_t blob_end = memory.word(blob + layout_.blob_code_end);
  if (blob != 0 && call_stub_return_ != 0 && blob_end > interpreter_)
    interpreter_bytes_ =
        std::min<uint64_t>(blob_end - interpreter_, memory.get<uint32_t>(queue + layout_.queue_limit));
  return interpreter_bytes_ != 0;
}

const CodeCache::Heap* CodeCache::heap_of(uint64_t pc) const {
  const auto found =
      std::ranges::find_if(heaps_, [pc](const Heap& heap) { return pc >= heap.low && pc < heap.limit; });
  return found != heaps_.end() ? &*found : nullptr;
}

uint64_t CodeCache::start_of_blob(uint64_t pc, ProcessMemory& memory) const {
  constexpr uint8_t kFree = 0xff;
  constexpr int kMostHops = 4096;
  const Heap* heap = heap_of(pc);
  if (heap == nullptr) return 0;
  // The map has a byte for each segment, which says how far to go back towards the start of its block.
  uint64_t segment = (pc - heap->low) >> heap->segment_shift;
  for (int hop = 0; hop < kMostHops; ++hop) {
    const auto back = memory.get<uint8_t>(heap->segment_map + segment);
    if (back == kFree || back > segment) break;
    const uint64_t block = heap->low + (segment << heap->segment_shift);
    if (back == 0)
      return memory.get<uint8_t>(block + layout_.block_used) == 1 ? block + layout_.block_bytes : 0;
    segment -= back;
  }
  return 0;
}

std::array<uint64_t, 2> CodeCache::identity_of(uint64_t blob, bool is_method, ProcessMemory& memory) const {
  // A freed block keeps its contents, and may have become the middle of a new one.
  if (memory.get<uint8_t>(blob - layout_.block_bytes + layout_.block_used) != 1) return {};
  return {memory.word(blob + layout_.blob_code_end), is_method
                                                         ? memory.get<uint32_t>(blob + layout_.compiled_id)
                                                         : memory.word(blob + layout_.blob_name)};
}

std::shared_ptr<CodeBlob> CodeCache::read_blob(uint64_t address, ProcessMemory& memory) {
  constexpr size_t kLongestName = 128;
  const std::string name = memory.text(memory.word(address + layout_.blob_name), kLongestName);
  if (name.empty()) return nullptr;
  auto blob = std::make_shared<CodeBlob>(CodeBlob{LastCheck(memory), address});
  blob->is_method = name == "nmethod" || name == "native nmethod";
  blob->identity = identity_of(address, blob->is_method, memory);
  blob->code_begin = memory.word(address + layout_.blob_code_begin);
  blob->code_end = memory.word(address + layout_.blob_code_end);
  const uint64_t bytes = memory.get<uint32_t>(address + layout_.blob_bytes);
  if (blob->code_begin - address > bytes || blob->code_end - address > bytes) return nullptr;
  blob->frame_complete =
      blob->code_begin +
      static_cast<uint64_t>(std::max(0, memory.get<int32_t>(address + layout_.blob_frame_complete)));
  blob->frame_bytes = kSlotBytes * static_cast<uint32_t>(
                                       std::max(0, memory.get<int32_t>(address + layout_.blob_frame_words)));
  if (!blob->is_method) {
    blob->function = std::make_shared<const SourceFunction>(SourceFunction{ModuleKind::jit, name, "[jvm]"});
    return blob;
  }
  if (const JavaMethod* method = methods_.find(memory.word(address + layout_.compiled_method), memory))
    blob->function = method->function;
  blob->deopt_handlers = {memory.word(address + layout_.compiled_deopt_handler),
                          memory.word(address + layout_.compiled_deopt_mh_handler)};
  blob->original_pc_offset = memory.get<uint32_t>(address + layout_.compiled_original_pc);
  return blob;
}

CodeBlob* CodeCache::blob_at(uint64_t pc, Nanos trust, ProcessMemory& memory) {
  if (const auto* known = blobs_.find(pc)) {
    CodeBlob& blob = *known->value;
    if (blob.check.holds(memory, trust,
                         [&] { return identity_of(blob.address, blob.is_method, memory) == blob.identity; }))
      return &blob;
    blobs_.erase(blob.code_begin, blob.code_end);
  }
  const uint64_t address = start_of_blob(pc, memory);
  const auto blob = address != 0 ? read_blob(address, memory) : nullptr;
  if (!blob || pc < blob->code_begin || pc >= blob->code_end) return nullptr;
  counted_.add(sizeof(CodeBlob) + sizeof(SourceFunction));
  blobs_.assign(blob->code_begin, blob->code_end - blob->code_begin, blob);
  return blob.get();
}

void CodeCache::read_scopes(const CodeBlob& blob, uint64_t pc, bool is_interrupted, CompiledSite& site,
                            ProcessMemory& memory) {
  constexpr size_t kDeepestInlining = 128;
  constexpr size_t kScopeBytes = 15;
  const auto part_at = [&](uint64_t field) {
    return blob.address + memory.get<uint32_t>(blob.address + field);
  };
  const uint64_t places = part_at(layout_.compiled_places);
  const auto offset_of = [&](uint64_t place) {
    return int64_t{memory.get<int32_t>(places + (place * layout_.place_bytes) + layout_.place_pc)};
  };
  // Each place describes the code that ends there.
  const auto wanted = static_cast<int64_t>(pc - blob.code_begin) + (is_interrupted ? 1 : 0);
  const uint64_t count = (part_at(layout_.compiled_places_end) - places) / layout_.place_bytes;
  uint64_t first = 0;
  for (uint64_t last = count; first < last;) {
    const uint64_t middle = first + ((last - first) / 2);
    if (offset_of(middle) < wanted) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  // The wrapper of a native method has no places.
  site.is_exact = count == 0 || (first < count && offset_of(first) == wanted);
  uint32_t scope =
      first < count ? memory.get<uint32_t>(places + (first * layout_.place_bytes) + layout_.place_scope) : 0;
  while (scope != 0 && site.frames.size() < kDeepestInlining) {
    const std::string bytes =
        memory.bytes(memory.word(blob.address + layout_.compiled_scopes) + scope, kScopeBytes);
    VmNumbers in(bytes, layout_);
    scope = in.number();
    // Methods are numbered from 1, and so is bytecode, after the method's entry.
    const uint64_t number = in.number();
    const JavaMethod* method =
        number == 0
            ? nullptr
            : methods_.find(memory.word(part_at(layout_.compiled_metadata) + ((number - 1) * kSlotBytes)),
                            memory);
    if (method == nullptr) {
      site.frames.clear();
      return;
    }
    site.frames.push_back(method->frame_at(std::max(in.number(), 1U) - 1));
  }
}

void CodeCache::measure_frame(const CodeBlob& blob, uint64_t pc, CompiledSite& site,
                              ProcessMemory& memory) const {
  using Effect = Instruction::Effect;
  constexpr uint64_t kLongestPrologue = 256;
  if (pc < blob.frame_complete) {
    const uint64_t entry = std::min(memory.word(blob.address + layout_.compiled_entry), pc);
    const std::string bytes = memory.bytes(entry, std::min(pc - entry, kLongestPrologue));
    site.frame_bytes = kSlotBytes;
    site.has_saved_bp = false;
    for (auto next = decode_instruction({entry, bytes}, entry); next;
         next = decode_instruction({entry, bytes}, next->end())) {
      if (next->effect == Effect::push) site.frame_bytes += kSlotBytes;
      if (next->effect == Effect::sum && next->target == kSp)
        site.frame_bytes -= static_cast<uint32_t>(next->amount);
      site.has_saved_bp = site.has_saved_bp || (next->effect == Effect::push && next->source == kBp);
    }
    return;
  }
  // An epilogue frees the frame, pops the frame pointer, polls for a safepoint, and returns.
  constexpr uint64_t kRestOfEpilogue = 16;
  const std::string bytes = memory.bytes(pc, kRestOfEpilogue);
  uint32_t popped = 0;
  for (auto next = decode_instruction({pc, bytes}, pc); next;
       next = decode_instruction({pc, bytes}, next->end())) {
    if (next->effect == Effect::ret) {
      site.frame_bytes = kSlotBytes + popped;
      site.has_saved_bp = popped != 0;
    }
    if (next->effect == Effect::pop) popped += kSlotBytes;
    if (next->ends_flow() || next->target == kSp || next->effect == Effect::leave ||
        next->effect == Effect::call)
      break;
  }
}

const CompiledSite& CodeCache::site_at(CodeBlob& blob, uint64_t pc, bool is_interrupted,
                                       ProcessMemory& memory) {
  const auto [entry, is_new] = blob.sites.try_emplace((2 * pc) + (is_interrupted ? 1 : 0));
  CompiledSite& site = entry->second;
  if (!is_new) return site;
  site.frame_bytes = blob.frame_bytes;
  if (is_interrupted) measure_frame(blob, pc, site, memory);
  if (pc >= blob.frame_complete && site.frame_bytes == blob.frame_bytes)
    read_scopes(blob, pc, is_interrupted, site, memory);
  // Of a process that has exited, the method itself is still known.
  if (memory.is_closed()) site.is_exact = true;
  if (site.frames.empty() ||
      site.frames.back().function->name != (blob.function ? blob.function->name : "")) {
    site.frames = {{blob.function
                        ? blob.function
                        : std::make_shared<const SourceFunction>(SourceFunction{ModuleKind::java})}};
  }
  counted_.add((2 * sizeof *entry) + (site.frames.size() * sizeof(RuntimeFrame)));
  return site;
}

}  // namespace corescope
