#include "answers/info_answer.h"

#include <nlohmann/json.hpp>

#include "analysis/counters/counter_grid.h"
#include "analysis/waits/wait_walk.h"
#include "answers/words/stack_fault_words.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

template <size_t kNames>
Json counts_json(const std::array<std::string_view, kNames>& names, std::span<const uint64_t> counts) {
  Json result = Json::object();
  for (size_t position = 0; position < kNames; ++position)
    result[std::string(names[position])] = counts[position];
  return result;
}

}  // namespace

InfoAnswer answer_info(const Inquiry& inquiry, const Wording& words) {
  const Recording& recording = inquiry.recording;
  InfoAnswer answer{recording,
                    build_overview(inquiry),
                    recording.cpus(),
                    caveats_in(inquiry, {.span = recording.span()}).degraded,
                    unavailable_sources(inquiry, recording.span()),
                    find_poor_stacks(inquiry),
                    wait_caveats_in(inquiry, {.span = recording.span()}),
                    recording_warnings(inquiry, words)};
  std::erase(answer.cpus, kUnknownCpu);
  return answer;
}

std::vector<std::string> recording_warnings(const Inquiry& inquiry, const Wording& words) {
  std::vector<std::string> warnings = words.of_each(inquiry.recording.notes());
  std::ranges::move(words.of_each(inquiry.damage().notes()), std::back_inserter(warnings));
  return warnings;
}

Json info_json(const InfoAnswer& answer) {
  const Recording& recording = answer.recording;
  const Overview& overview = answer.overview;
  Json result = {{"samples", overview.samples}, {"lost", overview.lost}, {"cpus", answer.cpus}};
  result.update(span_json(recording.span(), recording));
  result["wall_clock"] = recording.has_wall_clock();
  result["lost_is_exact"] = std::ranges::none_of(
      overview.gaps, [](const WallGap& gap) { return is_loss(gap.reason) && gap.samples == 0; });
  result["has_loss"] =
      std::ranges::any_of(overview.gaps, is_loss, &WallGap::reason) || answer.waits.has_loss();
  result["facts"] = recording.latest_header().facts;
  result["kinds"] = counts_json(kSampleKindNames, overview.by_kind);
  result["stacks"] = counts_json(kStackEndNames, overview.by_stack_end);
  result["poor_stacks"] = poor_stacks_json(answer.poor_stacks);
  result["bytes"] = overview.bytes;
  result["bytes_by_section"] = {{"dictionary", overview.dictionary_bytes},
                                {"samples", overview.sample_bytes},
                                {"counters", overview.counter_bytes},
                                {"traces", overview.trace_bytes},
                                {"waits", overview.wait_bytes},
                                {"footer", overview.footer_bytes}};
  result["unavailable"] = answer.unavailable;
  for (const char* list : {"events", "recorded", "gaps", "degraded", "segments"})
    result[list] = Json::array();
  const auto period = [](const EventInfo& event) {
    return event.period == 0ns ? Json() : Json(to_seconds(event.period));
  };
  for (size_t position = 0; position < recording.events().size(); ++position) {
    const EventInfo& event = recording.events()[position];
    result["events"].push_back(
        {{"name", event.name}, {"samples", overview.by_event[position]}, {"period", period(event)}});
  }
  for (const WallInterval span : overview.recorded) result["recorded"].push_back(span_json(span, recording));
  for (const WallGap& gap : overview.gaps) {
    Json entry = span_json(gap.span, recording);
    entry.update({{"cpu", cpu_json(gap.cpu)},
                  {"reason", kGapReasonNames[index_of(gap.reason)]},
                  {"samples", gap.samples == 0 ? Json() : Json(gap.samples)}});
    result["gaps"].push_back(std::move(entry));
  }
  for (const WallDegradation& stretch : recording.degradations(recording.span())) {
    Json entry = span_json(stretch.span, recording);
    entry.update({{"cpu", cpu_json(stretch.cpu)},
                  {"cause", kDegradationCauseNames[index_of(stretch.cause)]},
                  {"seconds", to_seconds(stretch.span.length())},
                  {"samples", stretch.samples == 0 ? Json() : Json(stretch.samples)}});
    result["degraded"].push_back(std::move(entry));
  }
  for (const Segment& segment : recording.segments()) {
    Json entry = span_json(segment.span, recording);
    entry.update(
        {{"file",
          recording.is_imported() ? segment.header().fact("source") : base_name(segment.reader.path())},
         {"bytes", segment.reader.size()},
         {"sealed", segment.reader.sealed()},
         {"period", segment.header().events.empty() ? Json() : period(segment.header().events.front())},
         {"unwind", segment.header().fact("unwind")}});
    result["segments"].push_back(std::move(entry));
  }
  result["lacks"] = Json::array();
  if (std::ranges::binary_search(recording.cpus(), kUnknownCpu)) result["lacks"].push_back("cpu");
  if (!recording.has_times()) result["lacks"].push_back("time");
  if (recording.events().empty()) result["lacks"].push_back("samples");
  const bool holds_waits = has_waits(recording, recording.span());
  result["has_waits"] = holds_waits;
  result["lost_wait_seconds"] = holds_waits ? Json(to_seconds(answer.waits.lost)) : Json();
  result["warnings"] = answer.warnings;
  return result;
}

}  // namespace corescope
