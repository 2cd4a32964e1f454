#include "answers/selection/saved_selection.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// No name, path or pattern on a command line can hold this.
constexpr char kSavedValueSeparator = '\0';
constexpr std::string_view kWakersFlag = "wakers";

/// The others name files of the reader's machine, which a recording must not choose.
bool selects(const SelectionFlag& flag) {
  return flag.use != SelectionFlag::Use::import && flag.name != "tz";
}

std::string saved_fact(std::string_view flag) { return fmt::format("{}{}", kSavedFactPrefix, flag); }

SelectionText spelled_out(const Query& query, const Recording& recording) {
  // To the nanosecond, since a sample may lie on the very edge.
  const auto exact = [](WallTime time) {
    return "@" + TimeStyle{absl::UTCTimeZone(), false}.time_of_day(time, 9);
  };
  SelectionText text{.comm = query.comms, .cgroup = query.cgroups, .wakers = query.shows_wakers};
  if (!query.cpus.empty() && query.cpus != std::vector{kUnknownCpu}) text.cpu = {format_cpu_list(query.cpus)};
  if (query.span != recording.span()) {
    text.from = {exact(query.span.start)};
    text.to = {exact(query.span.end)};
  }
  for (const Pid pid : query.pids) text.pid.push_back(std::to_string(pid));
  for (const Pid tid : query.tids) text.tid.push_back(std::to_string(tid));
  if (query.kinds != kBusyKinds && query.wants_samples())
    text.kind = {absl::StrReplaceAll(describe_kinds(query.kinds), {{"+", ","}})};
  if (recording.events().size() > 1 && !query.event.empty()) text.event = {query.event};
  if (!query.match.empty()) text.match = {query.match};
  if (!query.hide.empty()) text.hide = {query.hide};
  if (query.shows_interpreter) text.interpreter = {"shown"};
  if (!query.wants_waits()) {
    text.wakers = false;
    return text;
  }
  text.state.emplace_back(kThreadStateNames[index_of(query.state)]);
  for (const WaitReason reason : query.reasons) text.reason.emplace_back(kWaitReasonNames[index_of(reason)]);
  if (query.idle_waits != IdleWaits::automatic)
    text.idle_waits.emplace_back(kIdleWaitsNames[index_of(query.idle_waits)]);
  return text;
}

}  // namespace

std::map<std::string, std::string> selection_as_facts(const Query& query, const Recording& recording) {
  const SelectionText text = spelled_out(query, recording);
  std::map<std::string, std::string> facts;
  for (const SelectionFlag& flag : kSelectionFlags) {
    if (!(text.*flag.field).empty())
      facts[saved_fact(flag.name)] = absl::StrJoin(text.*flag.field, std::string(1, kSavedValueSeparator));
  }
  if (text.wakers) facts[saved_fact(kWakersFlag)] = "yes";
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
