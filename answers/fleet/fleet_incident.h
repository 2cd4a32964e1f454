// Goes from a fleet to the host of its most notable spike, and asks there.
#pragma once

#include "answers/explain_answer.h"
#include "answers/fleet/fleet_spikes_answer.h"
#include "answers/report_answer.h"

namespace corescope {

struct FleetExplainAnswer : ExplainAnswer {
  Census census;
  std::vector<FleetSpike> first_spikes;
  /// The spikes with the key of the cause: within a minute of it, and in all of the fleet's time.
  std::optional<SpikingStack> meanwhile, ever;
  std::string spread;  ///< Those two as a sentence; empty if there is no key.
};

/// If no spike is notable, it has no host, no cause and no findings.
FleetExplainAnswer answer_explain(const FleetScope& scope, const NoteSink& warn);
Json explanation_json(const FleetExplainAnswer& answer);

/// The page of that host, with what the fleet adds. Throws if no spike is notable.
Answer answer_report(const FleetScope& scope, const NoteSink& warn, OutputFile& out,
                     const WalkProgress& progress);

/// `text`, narrowed to the spike's host and time.
SelectionText selection_of_spike(SelectionText text, const HostSpike& spike);

}  // namespace corescope
