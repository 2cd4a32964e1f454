#pragma once

#include <memory>
#include <string_view>

#include "formats/perf/records.h"
#include "symbolizer/errands.h"
#include "symbolizer/process/range_map.h"

namespace corescope {

class CodeModule;

/// One executable mapping, shared by the processes that inherit it.
struct Mapping {
  MmapRecord record;
  MonoTime mapped_at;
  /// Found when the mapping is first sampled. `module` may be used only while `owner` lives.
  std::weak_ptr<CodeModule> owner;
  CodeModule* module = nullptr;
  /// While the module is being looked for: since when, and this mapping's own errand if it has one.
  std::optional<MonoTime> wanted_since;
  WaitPointer search;
  /// For memory that has taken the place of a file's code, until it is known whether it is a copy of that.
  std::shared_ptr<const Mapping> origin;
  MonoTime replaced_at;  ///< Of an origin: when other memory first took its place.
  /// A runtime may have copied a part of its file here. Where in `origin` that would be is unknown.
  bool is_suspected_copy = false;

  size_t memory() const { return sizeof *this + record.path.size() + 48; }
};

/// True for memory that no file is behind, and that a JIT may have filled.
bool is_anonymous(std::string_view path);

/// True for that, and for the files that are really memory.
bool may_hold_moved_code(std::string_view path);

/// The executable mappings of a process. The kernel reports no unmapping, so some of them are long gone.
class AddressSpace {
 public:
  using Range = RangeMap<std::shared_ptr<Mapping>>::Range;
  static constexpr size_t kBytesPerRange = 56;

  void assign(uint64_t start, uint64_t length, std::shared_ptr<Mapping> mapping);
  /// The same for a new mapping. Where that may hold a copy of the file that it covers, it gets an `origin`.
  void map(std::shared_ptr<Mapping> mapping);
  void erase(uint64_t start, uint64_t end) { ranges_.erase(start, end); }

  /// Keeps the most useful ranges: first those that have been sampled, and then the largest.
  void keep_only(size_t count);

  /// Valid until the next `assign`.
  const Range* find(uint64_t address) const { return ranges_.find(address); }

  template <class Visit>
  void for_each(const Visit& visit) const {
    ranges_.for_each(visit);
  }

  size_t size() const { return ranges_.size(); }
  /// A mapping that several spaces share counts for each in part.
  size_t memory() const;

 private:
  static constexpr size_t kManyRanges = 2048;

  /// Generated code is named by its address alone, so neighbouring anonymous ranges can become one.
  void join_anonymous();

  RangeMap<std::shared_ptr<Mapping>> ranges_;
  size_t join_at_ = kManyRanges;
};

}  // namespace corescope
