#pragma once

#include <absl/container/btree_map.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/bytes/file.h"
#include "formats/perf/records.h"
#include "symbolizer/names/symbol_table.h"

namespace corescope {

inline constexpr std::string_view kKernelModule = "[kernel]";

struct KernelSymbol {
  uint64_t start = 0;
  std::string_view name;
  std::string_view module;  ///< `kKernelModule`, "[ext4]" or "[bpf]".
};

class KernelSymbols {
 public:
  /// Reads /proc/kallsyms or a copy. If its addresses are hidden, there are no symbols.
  void load(const File& kallsyms);
  void apply(const KernelSymbolRecord& record);

  std::optional<KernelSymbol> find(uint64_t address) const;
  bool empty() const { return table_.empty(); }

 private:
  struct Announced {
    uint64_t length = 0;
    std::string name;  ///< Empty once the code has been removed.
  };

  void add_lines(std::string_view lines);

  SymbolTable table_;
  std::vector<std::string> modules_;
  /// Announced code has exact sizes and times, so it takes precedence over the table.
  absl::btree_map<uint64_t, Announced> announced_;
};

}  // namespace corescope
