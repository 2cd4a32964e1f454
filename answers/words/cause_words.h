// The cause of an incident in words, for every front. All results are printable.
#pragma once

#include "answers/words/wording.h"

namespace corescope {

/// One sentence: who, in which function, running or waiting, behind whom, and against what usual. With no
/// cause, it says that.
std::string cause_sentence(const Explanation& explanation, const Wording& words);

/// Those that the sentence may name. Some may be empty.
std::vector<std::string> functions_of_cause(const Cause& cause);

/// "stringmatchlen < keysCommand < call": its stack from the leaf to the callers of its function.
std::string cause_stack_text(const Spike& spike, size_t most_frames);

/// A line for each further thing that is known: the chain of its wait, whom it held up, and related spikes.
std::vector<std::string> cause_evidence(const Cause& cause);

/// "a garbage collection", or empty.
std::string_view mechanism_phrase(Mechanism mechanism);

}  // namespace corescope
