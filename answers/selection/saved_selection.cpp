#include "answers/selection/saved_selection.h"

#include <absl/strings/str_split.h>

namespace corescope {
namespace {

/// No name, path or pattern on a command line can hold this.
constexpr char kSavedValueSeparator = '\0';
constexpr std::string_view kWakersFlag = "wakers";

/// The others name files of the reader's machine, which a recording must not choose.
bool selects(const SelectionFlag& flag) {
  return (flag.use == SelectionFlag::Use::any || flag.use == SelectionFlag::Use::waits) && flag.name != "tz";
}

std::string saved_fact(std::string_view flag) { return fmt::format("{}{}", kSavedFactPrefix, flag); }

}  // namespace

std::map<std::string, std::string> selection_as_facts(const Query& query, const Recording& recording) {
  std::map<std::string, std::string> facts;
  for (const auto& [flag, value] : selection_flags(query, recording)) {
    const auto [entry, added] = facts.try_emplace(saved_fact(flag), value);
    if (!added) entry->second += kSavedValueSeparator + value;
  }
  if (query.cpus == std::vector{kUnknownCpu}) facts.erase(saved_fact("cpu"));
  if (query.span != recording.span()) {
    // To the nanosecond, since a sample may lie on the very edge.
    const TimeStyle exact{absl::UTCTimeZone(), false};
    facts[saved_fact("from")] = "@" + exact.time_of_day(query.span.start, 9);
    facts[saved_fact("to")] = "@" + exact.time_of_day(query.span.end, 9);
  }
  if (query.shows_wakers) facts[saved_fact(kWakersFlag)] = "yes";
  return facts;
}

SelectionText saved_selection(const Recording& recording) {
  if (recording.segments().size() != 1) return {};
  const SegmentHeader& header = recording.latest_header();
  SelectionText text{.wakers = header.facts.contains(saved_fact(kWakersFlag))};
  for (const SelectionFlag& flag : kSelectionFlags) {
    const auto fact = header.facts.find(saved_fact(flag.name));
    if (selects(flag) && fact != header.facts.end())
      text.*flag.field = absl::StrSplit(fact->second, kSavedValueSeparator);
  }
  try {
    resolve_selection(text, recording, time_style_for(text, recording));
  } catch (const Error&) {
    // An extract that was cut short may have lost the selection's time, and must still open.
    return {};
  }
  return text;
}

SelectionText given_or_saved(const SelectionText& given, const Recording& recording) {
  const auto is_given = [&given](const SelectionFlag& flag) {
    return selects(flag) && !(given.*flag.field).empty();
  };
  if (given.wakers || std::ranges::any_of(kSelectionFlags, is_given)) return given;
  const SelectionText saved = saved_selection(recording);
  SelectionText text = overlaid(given, saved);
  text.wakers = saved.wakers;
  return text;
}

}  // namespace corescope
