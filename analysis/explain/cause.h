// Picks the incident that a selection is about.
#pragma once

#include "analysis/query/thread_choice.h"
#include "analysis/spikes/spikes.h"
#include "analysis/waits/wait_list.h"

namespace corescope {

struct Cause {
  Spike spike;
  std::vector<Spike> related;  ///< The other spikes of its incident.
  /// The selected program, if another one is the cause.
  std::optional<HeldUp> victim;
  /// The longest wait of a quiet one, with what its waker did meanwhile.
  std::optional<ListedWait> wait;
  /// It is no spike but a finding, and nothing is known of other times.
  bool is_from_finding = false;
};

/// `survey` is ranked, and of all threads. If the query chooses threads, it is the incident that cost those
/// most, be it their own or one that held them up.
std::optional<Cause> cause_among(std::span<const Spike> survey, const Query& query);

/// Fills in `wait`.
void follow_waits(const Inquiry& inquiry, const Query& query, Cause& cause);

/// One that only brushes the selection is not what was asked about.
bool is_within(const Spike& spike, WallInterval selection);

}  // namespace corescope
