#pragma once

#include "answers/diff_answer.h"
#include "formats/bytes/output_file.h"

namespace corescope {

/// The functions and threads that changed most, and the stack that grew most.
std::string difference_text(const DiffAnswer& answer);

/// "stack BEFORE AFTER", as flamegraph.pl takes a difference. Values are in thousandths of the unit.
void write_difference_folded(const FlameDifference& flame, OutputFile& out);

}  // namespace corescope
