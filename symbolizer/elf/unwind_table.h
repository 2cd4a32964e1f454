#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "symbolizer/elf/call_frames.h"
#include "symbolizer/elf/elf_file.h"

namespace corescope {

/// A module's .eh_frame, turned into small rules as addresses are asked for. Belongs to one thread at a time.
class UnwindTable {
 public:
  /// Reads all that it will need from `elf`.
  UnwindTable(const ElfFile& elf, const std::shared_ptr<MemoryShare>& share);

  static uint64_t bytes_to_read(const ElfFile& elf);

  UnwindRule rule_at(uint64_t address);
  const UnwindRow& row(UnwindRule rule) const { return rows_[static_cast<size_t>(rule.value)]; }

  void prefetch(uint64_t address, LookupStep step) const { frames_.prefetch(address, step); }

  /// Where the function around `address` starts, by its FDE.
  std::optional<uint64_t> function_start(uint64_t address) const { return frames_.function_start(address); }

  /// The room that the table would have needed, if it was left out for lack of that; otherwise 0.
  size_t lacking_bytes() const { return lacking_bytes_; }
  size_t memory() const { return claim_.bytes(); }

 private:
  /// A PLT, for which lld emits no unwind information.
  struct Stubs {
    uint64_t address = 0;
    uint64_t size = 0;
    bool is_lazy = false;
  };

  void read_frames(const ElfFile& elf);
  UnwindRule keep_row(const FoundRow& found);
  DwarfExpression location_of(const FrameRule& rule) const;
  UnwindRule rule_without_table(uint64_t address) const;

  MemoryClaim claim_;
  size_t lacking_bytes_ = 0;
  CallFrames frames_;
  uint64_t entry_point_ = 0;
  std::vector<Stubs> stubs_;
  std::vector<UnwindRow> rows_;
  size_t row_bytes_ = 0;
  absl::flat_hash_map<uint64_t, UnwindRule> kept_rows_;
};

}  // namespace corescope
