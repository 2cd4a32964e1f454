#pragma once

#include "analysis/views/profile.h"
#include "formats/model/flame_difference.h"

namespace corescope {

/// One side of a comparison.
struct ComparedSide {
  const Inquiry& inquiry;
  Query query;
  WallInterval except;  ///< Left out of the query's span.
};

/// The same CPUs and threads around the query's time.
ComparedSide usual_side(const Inquiry& inquiry, Query query);

struct Certainty {
  std::optional<double> error;  ///< The standard error of the change; empty if nothing was sampled.
  bool is_significant = false;
};

/// Of a function, or of the threads of one name.
struct NamedChange {
  uint32_t name = 0;  ///< In the tree's names.
  BeforeAndAfter self, total;
  Certainty certainty;  ///< Of the change of `self`. Only `judge_changes` gives it.
};

struct Difference {
  FlameDifference flame;
  std::vector<NamedChange> functions, threads;  ///< By the change of self, the largest first.
  /// Of each side: its matching samples, and the seconds in which they could be taken.
  BeforeAndAfter samples, seconds;
  Caveats caveats_before, caveats_after;
  std::vector<Note> notes;

  /// From a thread down to where the growth spreads out. Empty if nothing grew.
  std::vector<uint32_t> grown_path() const;
};

/// A profile, and what turns its values into the unit of a comparison.
struct ScaledProfile {
  const Profile& profile;
  double for_sample = 0;
  double for_weight = 0;

  double value_of(const FlameValue& value) const {
    return (static_cast<double>(value.samples) * for_sample) +
           (static_cast<double>(value.weight) * for_weight);
  }
};

/// All of a difference but its seconds.
Difference compare_profiles(const ScaledProfile& before, const ScaledProfile& after, DifferenceUnit unit,
                            ThreadState state);

/// Both sides must show their idle waits, or neither.
ComparedSide treated_alike(ComparedSide before, const ComparedSide& after);

/// Throws if a side has no recorded time.
Difference build_difference(const ComparedSide& before, const ComparedSide& after,
                            const Folding& folding = {});

/// For each of the query's CPUs, on average: the time that was sampled, without its gaps. Damage counts once
/// a read has found it, so ask after reading.
Nanos sampled_time(const ComparedSide& side);

}  // namespace corescope
