#pragma once

#include <absl/container/inlined_vector.h>

#include "symbolizer/process/range_map.h"
#include "symbolizer/runtimes/hotspot/java_methods.h"

namespace corescope {

/// What one address in a compiled method says.
struct CompiledSite {
  /// The method, after all that are inlined there, innermost first.
  absl::InlinedVector<RuntimeFrame, 1> frames;
  /// The compiler has described this very address, as it does each call into Java or the JVM.
  bool is_exact = false;
  /// For an instruction: how much of the frame is there, in bytes and with the return address.
  uint32_t frame_bytes = 0;
  bool has_saved_bp = true;
};

/// A compiled method, or one of the JVM's own stubs.
struct CodeBlob {
  LastCheck check;
  uint64_t address = 0;
  std::array<uint64_t, 2> identity{};
  uint64_t code_begin = 0;
  uint64_t code_end = 0;
  uint64_t frame_complete = 0;  ///< The end of its prologue.
  uint32_t frame_bytes = 0;     ///< 0 if it does not say.
  bool is_method = false;
  /// Its own name. Null for a method that could not be read.
  std::shared_ptr<const SourceFunction> function;
  /// A frame that is to be deoptimised returns to one of these, and keeps its own address at that offset.
  std::array<uint64_t, 2> deopt_handlers{};
  uint32_t original_pc_offset = 0;
  /// By twice the address, plus one for an instruction.
  absl::flat_hash_map<uint64_t, CompiledSite> sites;
};

/// The generated code of one JVM.
class CodeCache {
 public:
  CodeCache(const VmLayout& layout, JavaMethods& methods, WalkerMemory& counted)
      : layout_(layout), methods_(methods), counted_(counted) {}

  /// Finds where the code lies. False until the JVM has made its interpreter.
  bool start(ProcessMemory& memory);

  bool holds(uint64_t pc) const { return heap_of(pc) != nullptr; }
  bool is_interpreter(uint64_t pc) const { return pc - interpreter_ < interpreter_bytes_; }
  /// Where the stub through which native code calls Java makes that call.
  bool is_call_stub(uint64_t pc) const { return pc == call_stub_return_; }

  /// Null if there is none. Valid until the next call.
  CodeBlob* blob_at(uint64_t pc, Nanos trust, ProcessMemory& memory);
  /// The blob must be a method's. Valid until the next call.
  const CompiledSite& site_at(CodeBlob& blob, uint64_t pc, bool is_interrupted, ProcessMemory& memory);

  void forget() { blobs_ = {}; }

 private:
  struct Heap {
    uint64_t low = 0;
    uint64_t limit = 0;
    uint64_t segment_map = 0;
    uint32_t segment_shift = 0;
  };

  const Heap* heap_of(uint64_t pc) const;
  uint64_t start_of_blob(uint64_t pc, ProcessMemory& memory) const;
  std::array<uint64_t, 2> identity_of(uint64_t blob, bool is_method, ProcessMemory& memory) const;
  std::shared_ptr<CodeBlob> read_blob(uint64_t address, ProcessMemory& memory);
  void read_scopes(const CodeBlob& blob, uint64_t pc, bool is_interrupted, CompiledSite& site,
                   ProcessMemory& memory);
  void measure_frame(const CodeBlob& blob, uint64_t pc, CompiledSite& site, ProcessMemory& memory) const;

  const VmLayout& layout_;
  JavaMethods& methods_;
  WalkerMemory& counted_;
  std::vector<Heap> heaps_;
  uint64_t interpreter_ = 0;
  uint64_t interpreter_bytes_ = 0;
  uint64_t call_stub_return_ = 0;
  RangeMap<std::shared_ptr<CodeBlob>> blobs_;
};

}  // namespace corescope
