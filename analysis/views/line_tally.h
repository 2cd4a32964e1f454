// Adds up samples by their lines of source.
#pragma once

#include <map>

#include "analysis/views/stack_merger.h"

namespace corescope {

/// The samples of one line of source.
struct LineShare {
  std::string function;
  std::string file;
  uint32_t line = 0;
  FlameValue value;
  /// The line at which its function starts; 0 if unknown, as for native code.
  uint32_t first_line = 0;
};

enum class CountedLines : uint8_t {
  own,         ///< What a line of Python, Java or JavaScript calls in native code is that line's own work.
  with_calls,  ///< A sample counts once for each line in its stack.
};

class LineTally {
 public:
  explicit LineTally(CountedLines counted) : counted_(counted) {}

  void add(const Dictionary& dictionary, std::span<const StackTally> tallies);
  /// Heaviest first.
  std::vector<LineShare> lines() const;

 private:
  CountedLines counted_;
  /// By the function, the file, the line and the function's first line.
  std::map<std::tuple<std::string, std::string, uint32_t, uint32_t>, FlameValue> values_;
};

}  // namespace corescope
