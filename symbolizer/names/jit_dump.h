#pragma once

#include <deque>

#include "formats/model/time.h"
#include "symbolizer/names/jit_map.h"

namespace corescope {

/// True for the file that a runtime maps to announce its dump, as
/// tools/perf/Documentation/jitdump-specification.txt in Linux has it.
bool is_jit_dump(std::string_view path);

/// The names in a jitdump file. Each has its time, so code that has moved or was replaced keeps its name.
class JitDump {
 public:
  /// It takes at most two thirds of the claim's share.
  explicit JitDump(MemoryClaim claim = MemoryClaim()) : claim_(std::move(claim)) {}

  /// Reads the records that have been appended since the last call. `find` is not asked about times before
  /// `oldest` any more.
  void follow(const File& file, MonoTime oldest);

  std::optional<Symbol> find(uint64_t address, MonoTime time) const;

  bool empty() const { return current_.size() == 0; }
  bool has_left_out() const { return has_left_out_; }

 private:
  struct Entry {
    uint64_t start = 0;
    MonoTime since;
    std::string name;
  };
  using Entries = RangeMap<std::shared_ptr<const Entry>>;

  bool read_header(const File& file);
  void take_record(std::string_view bytes, MonoTime oldest);
  void clear_range(uint64_t start, uint64_t size, MonoTime time, MonoTime oldest);

  MemoryClaim claim_;
  Entries current_;
  /// What was there until each time, oldest first.
  std::deque<std::pair<MonoTime, Entries::Range>> replaced_;
  uint64_t offset_ = 0;
  bool has_times_ = true;
  bool has_left_out_ = false;
};

}  // namespace corescope
