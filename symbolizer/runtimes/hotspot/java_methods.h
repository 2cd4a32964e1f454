#pragma once

#include "symbolizer/runtimes/hotspot/vm_layout.h"
#include "symbolizer/runtimes/remembering.h"
#include "symbolizer/runtimes/runtime.h"

namespace corescope {

struct JavaMethod {
  LastCheck check;
  const SourceFunction* function = nullptr;
  uint64_t constant_part = 0;  ///< The address of its ConstMethod.
  size_t name_hash = 0;        ///< Of its class's name and its own.
  uint64_t bytecode = 0;
  uint32_t bytecode_bytes = 0;
  /// Where each line starts in the bytecode, ascending.
  std::vector<std::pair<uint16_t, uint16_t>> lines;

  /// With no line if the index is outside its bytecode.
  RuntimeFrame frame_at(uint64_t index) const;
};

/// The methods of one JVM, by the address of their Method.
class JavaMethods {
 public:
  JavaMethods(const VmLayout& layout, WalkerMemory& counted) : layout_(layout), counted_(counted) {}

  /// Null unless the address holds a method. Valid until the next call.
  const JavaMethod* find(uint64_t address, Nanos trust, ProcessMemory& memory);

  /// Stands for a method that cannot be read any more.
  const SourceFunction* unknown() const { return unknown_; }

 private:
  std::optional<JavaMethod> read(uint64_t address, ProcessMemory& memory);
  /// The address of a Symbol in a constant pool; 0 unless the entry is one.
  uint64_t symbol_in(uint64_t pool, uint16_t index, ProcessMemory& memory) const;
  /// That of its class, which is empty if either cannot be read, and its own.
  std::pair<std::string, std::string> names_of(uint64_t constant_part, ProcessMemory& memory) const;
  std::string text_of(uint64_t symbol, ProcessMemory& memory) const;
  void read_lines(JavaMethod& method, ProcessMemory& memory) const;

  const VmLayout& layout_;
  WalkerMemory& counted_;
  const SourceFunction* unknown_ = counted_.keep({ModuleKind::java});
  absl::flat_hash_map<uint64_t, JavaMethod> known_;
};

}  // namespace corescope
