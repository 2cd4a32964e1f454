#pragma once

#include <string>

#include "formats/import/input_stream.h"
#include "formats/model/time.h"

// What the importers of pprof and .cpuprofile share. Both formats refer to tables that may stand anywhere in
// the file, so it is held whole, and a few bytes of it can stand for a deep stack or a long name.

namespace corescope {

/// No monotonic clock has run this long, which is until 2001 for Unix time.
inline constexpr Nanos kEarliestUnixTime = 1'000'000'000s;

/// All of the input. Throws `MalformedData` if it is past the limit, or unpacks to more than any profile
/// does.
std::string read_whole_profile(InputStream& input);

/// Keeps the work of spelling out a profile's stacks and names in proportion to the size of its file.
class ExpansionBudget {
 public:
  ExpansionBudget(uint64_t stored_bytes, uint64_t unpacked_bytes);

  // Both throw `MalformedData` when the budget is spent.
  void spend_on_text(size_t bytes);
  /// It also throws for a stack that is deeper than the limit.
  void spend_on_stack(size_t frames);

 private:
  uint64_t bytes_left_;
};

}  // namespace corescope
