// What an answer says about the samples that it lacks. The remedies are the recorder's flags, whoever asks.
#pragma once

#include "analysis/views/caveats.h"
#include "formats/model/flame_tree.h"

namespace corescope {

/// "1,200 samples lost (ring_full)", or empty if none were.
std::string describe_losses(std::span<const WallGap> gaps);

inline constexpr std::string_view kThisSelection = "this selection";

/// "for 12 s of this selection, stacks were walked by frame pointers only, ...", with the remedy.
std::string describe_degraded(const DegradedTime& time, std::string_view whole = kThisSelection);
/// A sentence for the pauses, and one for each cause of degradation.
std::vector<std::string> describe_all_but_losses(const Caveats& caveats,
                                                 std::string_view whole = kThisSelection);
/// The same after a sentence for the losses. Empty if there is nothing to say.
std::vector<std::string> describe_caveats(const Caveats& caveats, std::string_view whole = kThisSelection);
/// One sentence if the tree had too many frames, and otherwise none.
std::vector<std::string> describe_shortening(const FlameTree& tree);

/// A few words for each, such as "paused for 2 s", where there is room for only a line.
std::vector<std::string> label_caveats(const Caveats& caveats);

}  // namespace corescope
