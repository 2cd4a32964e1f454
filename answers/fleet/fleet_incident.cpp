#include "answers/fleet/fleet_incident.h"

#include <nlohmann/json.hpp>

#include "analysis/spikes/spike_key.h"
#include "answers/selection/opening.h"
#include "formats/model/stack_key.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

constexpr size_t kFirstFleetSpikes = 5;

/// The host of a spike, open around its time.
struct SpikeHost {
  SpikeHost(const FleetScope& fleet, const HostSpike& spike, const NoteSink& warn)
      : text(selection_of_spike(fleet.text, spike)),
        recording(open_as_given(fleet.path, text, {}, warn, widest_reach, fleet.words, fleet.stop)),
        inquiry(recording, warn, fleet.stop),
        scope(inquiry, text, fleet.words) {}

  SelectionText text;
  Recording recording;
  Inquiry inquiry;
  AnswerScope scope;
};

const FleetSpike* spike_to_explain(const FleetScope& scope, const FleetSpikesAnswer& spikes) {
  if (spikes.found.spikes.empty()) return nullptr;
  const FleetSpike& first = spikes.found.spikes.front();
  return first.rank < kOrdinarySpike || scope.query.chooses_spikes() ? &first : nullptr;
}

void add_spread(const FleetScope& scope, uint64_t key, WallInterval span, FleetExplainAnswer& answer) {
  // Of the whole fleet, whichever hosts the spike was chosen among.
  Slice slice{{span.start - 1min, span.end + 1min}};
  for (const HostRow& host : scope.hosts) {
    slice.hosts.push_back(host.host);
    slice.longest_segment = std::max(slice.longest_segment, host.longest_segment);
  }
  answer.meanwhile = spikes_of_stack(*scope.store, slice, key);
  slice.span = span_of_all(scope.hosts);
  answer.ever = spikes_of_stack(*scope.store, slice, key);
  if (!answer.meanwhile || !answer.ever) return;
  const SpikingStack& ever = *answer.ever;
  answer.spread =
      fmt::format("Its stack, {}, spiked on {} of {} within a minute of that, and {}.", key_text(key),
                  format_count(answer.meanwhile->hosts), counted(scope.hosts.size(), "host"),
                  ever.spikes == answer.meanwhile->spikes
                      ? "at no other time"
                      : fmt::format("{} on {} since {}", counted(ever.spikes, "time"),
                                    counted(ever.hosts, "host"), scope.style.full(ever.first, 0)));
}

FleetExplainAnswer without_incident(FleetSpikesAnswer spikes) {
  FleetExplainAnswer answer{ExplainAnswer{static_cast<const Answer&>(spikes)}, std::move(spikes.census),
                            std::move(spikes.found.spikes)};
  const auto known =
      std::ranges::count_if(answer.census.hosts, [](const CountedHost& host) { return host.recorded > 0ns; });
  answer.sentence = known == 0 ? "No host has anything of this time."
                               : fmt::format("Nothing stands out on the {} that {} recorded in this time.",
                                             counted(known, "host"), known == 1 ? "was" : "were");
  return answer;
}

/// `of_host` is what the host of the first spike says of it.
FleetExplainAnswer with_fleet(const FleetScope& scope, FleetSpikesAnswer spikes, ExplainAnswer of_host) {
  FleetExplainAnswer answer{std::move(of_host), std::move(spikes.census), std::move(spikes.found.spikes)};
  const FleetSpike& chosen = answer.first_spikes.front();
  answer.sentence = fmt::format("On {}: {}", printable(chosen.host), answer.sentence);
  answer.choice = fmt::format("explaining the most notable spike of {}; {} chooses another host",
                              spikes.title, scope.words.parameter("host"));
  std::ranges::move(describe_fleet(scope, answer.census), std::back_inserter(answer.notes));
  const bool is_the_cause = !answer.cause || answer.cause->spike.function == chosen.function;
  if (const uint64_t key = is_the_cause ? chosen.stack : spike_key(answer.cause->spike).value_or(0); key != 0)
    add_spread(scope, key, chosen.span(), answer);
  return answer;
}

}  // namespace

SelectionText selection_of_spike(SelectionText text, const HostSpike& spike) {
  text.host = {spike.host};
  text.label = text.stack = text.at = text.match = text.hide = {};
  text.from = {exact_spelling(spike.start)};
  text.to = {exact_spelling(spike.end)};
  return text;
}

FleetExplainAnswer answer_explain(const FleetScope& scope, const NoteSink& warn) {
  FleetSpikesAnswer spikes = answer_spikes(scope, {kFirstFleetSpikes});
  const FleetSpike* const spike = spike_to_explain(scope, spikes);
  if (spike == nullptr) return without_incident(std::move(spikes));
  const SpikeHost host(scope, *spike, warn);
  return with_fleet(scope, std::move(spikes), answer_explain(host.scope));
}

Json explanation_json(const FleetExplainAnswer& answer) {
  Json result{{"host", text_or_null(answer.host)}};
  result.update(explanation_json(static_cast<const ExplainAnswer&>(answer)));
  Json fleet = census_json(answer.census);
  fleet.update({{"meanwhile", answer.meanwhile ? spiking_stack_json(*answer.meanwhile) : Json()},
                {"ever", answer.ever ? spiking_stack_json(*answer.ever) : Json()},
                {"summary", text_or_null(answer.spread)},
                {"spikes", Json::array()}});
  for (const FleetSpike& spike : answer.first_spikes) fleet["spikes"].push_back(fleet_spike_json(spike));
  if (answer.host.empty()) result.update({{"has_loss", fleet["has_loss"]}, {"degraded", fleet["degraded"]}});
  result["fleet"] = std::move(fleet);
  return result;
}

Answer answer_report(const FleetScope& scope, const NoteSink& warn, OutputFile& out,
                     const WalkProgress& progress) {
  FleetSpikesAnswer spikes = answer_spikes(scope, {kFirstFleetSpikes});
  const FleetSpike* const spike = spike_to_explain(scope, spikes);
  if (spike == nullptr)
    throw Error("nothing stands out in {}; choose a host with {}", spikes.title,
                scope.words.parameter("host"));
  const SpikeHost host(scope, *spike, warn);
  const std::vector<std::string> warnings = describe_fleet(scope, spikes.census);
  std::string choice;
  const auto of_fleet = [&](const ExplainAnswer& of_host) {
    const FleetExplainAnswer explained = with_fleet(scope, spikes, of_host);
    choice = explained.choice;
    std::vector<std::string> sentences = warnings;
    if (!explained.spread.empty()) sentences.insert(sentences.begin(), explained.spread);
    return sentences;
  };
  Answer answer = answer_report(host.scope, {.of_fleet = of_fleet}, out, progress);
  answer.choice = choice;
  std::ranges::copy(warnings, std::back_inserter(answer.notes));
  return answer;
}

}  // namespace corescope
