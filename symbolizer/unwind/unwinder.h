#pragma once

#include <vector>

#include "formats/model/dictionary.h"
#include "symbolizer/unwind/unwind_rule.h"

namespace corescope {

inline constexpr size_t kMaxUserFrames = 1024;

/// All that is known about one address, so that a frame costs one look-up.
struct CodeSite {
  UnwindRule rule;
  FrameId frame{};
};

using FrameList = std::vector<FrameId>;

/// The code of one process.
class RuleSource {
 public:
  virtual ~RuleSource() = default;

  /// Null if no code is mapped at `address`. Valid until the next call.
  virtual const CodeSite* site_at(uint64_t address) = 0;

  /// The row that the rule of the latest site refers to.
  virtual const UnwindRow& row_of(UnwindRule rule) = 0;
};

/// Walks one copied user stack and appends its frames to `out`, innermost first. Does no I/O: rules come
/// from `rules`, memory from `stack`. Safe on any input.
StackEnd unwind(const Registers& registers, const StackCopy& stack, RuleSource& rules, FrameList& out);

}  // namespace corescope
