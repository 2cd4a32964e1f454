#include "cli/mcp/toolbox.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "answers/selection/opening.h"
#include "answers/words/caveat_words.h"
#include "cli/option_values.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "recorder/host/host_facts.h"

namespace corescope {
namespace {

using Kind = Parameter::Type;

constexpr Nanos kDefaultLookBack = 1h;
constexpr Nanos kLongestSelection = 25h;
constexpr size_t kLongestText = 500;
constexpr size_t kMostResultBytes = 60'000;

constexpr auto kTimeParameters = std::to_array<Parameter>({
    {"from", Kind::time,
     "Start: \"14:03:07.2\", ISO 8601, Unix seconds, \"+12s\" from the start or \"-5m\" from the end. With "
     "no time, the last hour"},
    {"to", Kind::time, "End, spelled like from"},
    {"at", Kind::time, "The second that holds this time, in place of from and to"},
});
constexpr auto kFilterParameters = std::to_array<Parameter>({
    {"cpu", Kind::list, "Only these CPUs: 3, [3, 8] or \"8-11\""},
    {"pid", Kind::list, "Only these processes"},
    {"tid", Kind::list, "Only these threads"},
    {"comm", Kind::text, "Only threads or processes of this name"},
    {"cgroup", Kind::text, "Only this cgroup: a path, a unit, or the id of a container or pod"},
    {"pod", Kind::text, "Only this pod; * is any text"},
    {"namespace", Kind::text, "Only pods of this namespace"},
    {"container", Kind::text, "Only containers of this name"},
    {"unit", Kind::text, "Only this systemd unit"},
    {"kind", Kind::text, "Only samples of this kind", "busy|user|kernel|softirq|guest|idle"},
    {"event", Kind::text, "This sampled event, and not the first"},
    {"match", Kind::text, "Only stacks with a function that matches this RE2"},
    {"hide", Kind::text, "Only stacks with no function that matches this RE2"},
    {"interpreter", Kind::text, "The frames of a language's interpreter (default folded)", "folded|shown"},
});
constexpr Parameter kZoneParameter{"tz", Kind::text,
                                   "The zone of times of day, such as \"UTC\" or \"Europe/Paris\""};
constexpr Parameter kHostParameter{"host", Kind::text, "The host to ask, as `hosts` names it"};
constexpr auto kManyHostsParameters = std::to_array<Parameter>({
    {"host", Kind::text,
     "Only these hosts, with commas between; * is any text. One host answers from its own samples"},
    {"label", Kind::text, "Only hosts with this label, as KEY=VALUE"},
});
constexpr Parameter kSecondsParameter{"seconds", Kind::integer,         "How long to sample (default 3)", "",
                                      1,         kLongestCaptureSeconds};
constexpr Parameter kLimitParameter{"limit", Kind::integer, "The most rows in each list (default 10)", "", 1,
                                    200};

RecordOptions capture_options(const Tool& tool, const Json& arguments, const SelectionText& selection) {
  RecordOptions options;
  options.duration = arguments.value("seconds", 3) * 1s;
  std::vector<CpuId> cpus = OnlineCpus({}).read();
  if (!selection.cpu.empty()) {
    const std::vector<CpuId> chosen = cpu_list_option("cpu", fmt::to_string(fmt::join(selection.cpu, ",")));
    std::erase_if(cpus, [&chosen](CpuId cpu) { return !std::ranges::binary_search(chosen, cpu); });
  }
  if (tool.capture == Capture::scheduler) options.tracing.scheduler = cpus;
  if (tool.capture == Capture::interrupts) options.tracing.interrupts = cpus;
  options.records_waits = !selection.state.empty() || tool.capture == Capture::scheduler;
  options.tracing.disks = tool.capture == Capture::disks;
  if (tool.capture == Capture::hardware) options.counted_events = {"instructions", "cycles", "cache-misses"};
  return options;
}

/// Shortens each text, and returns the list that takes most bytes.
Json* trim_texts(Json& result) {
  std::pair<size_t, Json*> largest{0, nullptr};
  for (std::vector<Json*> pending{&result}; !pending.empty();) {
    Json& value = *pending.back();
    pending.pop_back();
    if (value.is_string()) value = shortened(printable(value.get_ref<const std::string&>()), kLongestText);
    if (!value.is_structured()) continue;
    if (const size_t bytes = value.is_array() && value.size() > 1 ? json_line(value).size() : 0;
        bytes > largest.first)
      largest = {bytes, &value};
    for (Json& part : value) pending.push_back(&part);
  }
  return largest.second;
}

void bound_size(Json& result) {
  bool was_cut = false;
  for (Json* list = trim_texts(result); list != nullptr && json_line(result).size() > kMostResultBytes;
       list = trim_texts(result)) {
    list->erase(list->begin() + static_cast<ptrdiff_t>(list->size() * 2 / 3), list->end());
    was_cut = true;
  }
  if (was_cut)
    result["notes"].push_back(
        fmt::format("the ends of the longest lists are cut, to stay within {} bytes; narrow the selection",
                    format_count(kMostResultBytes)));
}

Json output_schema(const Tool& tool) {
  Json properties{{"notes", {{"type", "array"}, {"items", {{"type", "string"}}}}}};
  if (tool.takes_selection()) {
    const Json time{{"anyOf", Json::array({Json{{"type", "number"}}, Json{{"type", "null"}}})}};
    properties.update({{"selection", {{"type", "string"}}},
                       {"start", time},
                       {"end", time},
                       {"wall_clock", {{"type", "boolean"}}},
                       {"has_loss", {{"type", "boolean"}}},
                       {"degraded", {{"type", "array"}, {"items", {{"type", "object"}}}}}});
  }
  for (const auto& [key, type] : tool.results) {
    const Json own{{"type", type.substr(0, type.find('?'))}};
    properties[key] = type.ends_with('?') ? Json{{"anyOf", Json::array({own, Json{{"type", "null"}}})}} : own;
  }
  Json required = Json::array();
  for (const auto& [key, schema] : properties.items()) required.push_back(key);
  return {{"type", "object"}, {"properties", std::move(properties)}, {"required", std::move(required)}};
}

/// What the recording itself has to say.
std::vector<std::string> recording_notes(const AnswerScope& scope) {
  constexpr size_t kMostDamageNotes = 5;
  std::vector<std::string> notes = scope.words.of_each(scope.inquiry.damage().notes());
  if (const size_t count = notes.size(); count > kMostDamageNotes) {
    notes.resize(kMostDamageNotes);
    notes.push_back(fmt::format("there is damage in {} more places", format_count(count - kMostDamageNotes)));
  }
  // A host of a fleet is opened for the call, which is told of its warnings.
  if (const size_t warnings = scope.recording.notes().size();
      warnings != 0 && scope.recording.origin().host.empty())
    notes.push_back(
        fmt::format("the recording has {}, which `capabilities` lists", counted(warnings, "warning")));
  return notes;
}

Json result_of_call(const SelectionCall& call, const Json& own_keys) {
  const Answer& answer = call.answer;
  std::set<std::string> notes(call.notes.begin(), call.notes.end());
  notes.insert(answer.notes.begin(), answer.notes.end());
  if (!answer.choice.empty()) notes.insert(answer.choice);
  for (const std::string& sentence : describe_caveats(answer.caveats)) notes.insert(sentence);
  Json result{{"selection", answer.title}};
  result.update(times_json(answer));
  result.update(caveats_json(answer.caveats));
  result.update(own_keys);
  result["notes"] = notes;
  return result;
}

Json text_content(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

}  // namespace

void SelectionCall::note_cut(std::string_view what, size_t count) {
  if (count > limit)
    notes.push_back(fmt::format("{}: {} of {} are listed; raise limit or narrow the selection", what, limit,
                                format_count(count)));
}

Toolbox::Toolbox(Evidence& evidence)
    : evidence_(evidence), words_(evidence.has_recording()), tools_{capabilities_tool()} {
  std::vector<Tool> counters = counter_tools();
  tools_.push_back(counters.front());
  std::ranges::move(sample_tools(), std::back_inserter(tools_));
  tools_.push_back(run_queue_tool());
  tools_.insert(tools_.end(), counters.begin() + 1, counters.end());
  if (evidence.fleet().empty()) return;
  // The server's own run queue says nothing of a fleet.
  std::erase_if(tools_, [](const Tool& tool) { return tool.name == "run_queue"; });
  add_fleet_tools(tools_);
}

std::vector<Parameter> Toolbox::parameters_of(const Tool& tool) const {
  std::vector<Parameter> parameters = tool.parameters;
  if (!tool.takes_selection()) return parameters;
  if (tool.answer_of_fleet) {
    parameters.insert(parameters.end(), kManyHostsParameters.begin(), kManyHostsParameters.end());
  } else if (!evidence_.fleet().empty()) {
    parameters.push_back(kHostParameter);
  }
  if (evidence_.has_recording())
    parameters.insert(parameters.end(), kTimeParameters.begin(), kTimeParameters.end());
  if (!evidence_.has_recording()) parameters.push_back(kSecondsParameter);
  if (tool.answer) parameters.insert(parameters.end(), kFilterParameters.begin(), kFilterParameters.end());
  parameters.push_back(kZoneParameter);
  parameters.push_back(kLimitParameter);
  return parameters;
}

Json Toolbox::list() const {
  Json tools = Json::array();
  for (const Tool& tool : tools_) {
    const bool samples = tool.answer && !evidence_.has_recording();
    tools.push_back(
        {{"name", tool.name},
         {"title", tool.title},
         {"description",
          fmt::format("{}{}{}{}", tool.description, tool.fleet_description.empty() ? "" : " ",
                      tool.fleet_description,
                      samples ? " It samples the host for some seconds, which disturbs it." : "")},
         {"inputSchema", input_schema(parameters_of(tool))},
         {"outputSchema", output_schema(tool)},
         {"annotations",
          {{"readOnlyHint", true},
           {"destructiveHint", false},
           {"idempotentHint", true},
           {"openWorldHint", false}}}});
  }
  return tools;
}

const Tool* Toolbox::find(std::string_view name) const {
  const auto found = std::ranges::find(tools_, name, &Tool::name);
  return found == tools_.end() ? nullptr : &*found;
}

Json Toolbox::answer_for_selection(const Tool& tool, const Json& arguments, const std::stop_token& stop,
                                   std::string& png) const {
  SelectionText selection;
  SelectionCall call{arguments, arguments.value("limit", size_t{10})};
  for (const Parameter& parameter : parameters_of(tool)) {
    const bool is_base = parameter.name.starts_with("base_");
    const std::string name = absl::StrReplaceAll(std::string(parameter.name), {{"base_", ""}, {"_", "-"}});
    if (const auto* const flag = std::ranges::find(kSelectionFlags, name, &SelectionFlag::name);
        flag != kSelectionFlags.end())
      (is_base ? call.base : selection).*flag->field = flag_values(arguments, parameter);
  }
  if (tool.name == "waits") selection.state = {"waiting"};
  const std::string& fleet = evidence_.fleet();
  if (!fleet.empty()) selection = evidence_.with_given(selection);
  if (!tool.answer_of_fleet || (tool.answer && !tool.is_for_fleet(fleet, selection, call.base)))
    return answer_for_recording(tool, selection, std::move(call), stop, png);
  const FleetScope scope(fleet, selection, words_, {}, stop);
  WarningLog warnings;
  FleetCall of_fleet{std::move(call), scope, [&](const Note& note) { warnings.add(words_.of(note)); }};
  const Json own_keys = tool.answer_of_fleet(of_fleet);
  std::ranges::move(warnings.all(), std::back_inserter(of_fleet.notes));
  return result_of_call(of_fleet, own_keys);
}

Json Toolbox::answer_for_recording(const Tool& tool, const SelectionText& selection, SelectionCall call,
                                   const std::stop_token& stop, std::string& png) const {
  std::vector<std::string>& notes = call.notes;
  const auto open_host = [&](SelectionText text) {
    text.label.clear();
    return std::make_shared<const Recording>(open_as_given(
        evidence_.fleet(), text, {}, [&](const Note& note) { notes.push_back(words_.of(note)); },
        widest_reach, words_, stop));
  };
  std::shared_ptr<const Recording> recording;
  if (!evidence_.fleet().empty()) {
    recording = open_host(selection);
  } else {
    recording = evidence_.has_recording()
                    ? evidence_.recording()
                    : evidence_.capture(capture_options(tool, call.arguments, selection), notes, stop);
  }
  if (!evidence_.has_recording())
    notes.push_back(
        fmt::format("the host was sampled for {} to answer this, which disturbs it; a server that is given a "
                    "recording does not",
                    format_duration(recording->span().length())));

  const Inquiry inquiry(*recording, evidence_.log(), stop);
  AnswerScope scope(inquiry, selection, words_);
  std::ranges::move(selection_notes(selection, *recording, scope.query, words_), std::back_inserter(notes));
  WallInterval& span = scope.query.span;
  if (!selection.names_a_time() && span.length() > kDefaultLookBack + 1min) {
    span.start = span.end - kDefaultLookBack;
    notes.push_back("no time was given, so this is the last hour of " +
                    scope.style.range(recording->span(), 0));
  }
  if (span.length() > kLongestSelection)
    throw Error("the selection is {} long; give at most a day", format_duration(span.length()));

  const auto apart =
      is_fetched_apart(evidence_.fleet(), call.base) ? open_host(overlaid(selection, call.base)) : nullptr;
  std::optional<Inquiry> of_base;
  if (apart) of_base.emplace(*apart, evidence_.log(), stop);
  ToolCall whole{std::move(call), scope, of_base ? &*of_base : nullptr};
  const Json own_keys = tool.answer(whole);
  std::ranges::move(recording_notes(scope), std::back_inserter(whole.notes));
  png = std::move(whole.png);
  return result_of_call(whole, own_keys);
}

Json Toolbox::call(const Tool& tool, const Json& arguments, const std::stop_token& stop) const {
  check_arguments(parameters_of(tool), arguments);
  Json result;
  std::string png;
  try {
    result = tool.takes_selection() ? answer_for_selection(tool, arguments, stop, png)
                                    : tool.answer_of_host(arguments, evidence_, words_);
  } catch (const Error& error) {
    return failed_tool_result(words_.of_failure(error));
  } catch (const Cancelled& cancelled) {
    return failed_tool_result(cancelled.what());
  }
  bound_size(result);
  Json content = Json::array({text_content(json_line(result))});
  if (!png.empty())
    content.push_back({{"type", "image"}, {"mimeType", "image/png"}, {"data", absl::Base64Escape(png)}});
  return {{"content", std::move(content)}, {"structuredContent", std::move(result)}, {"isError", false}};
}

Json failed_tool_result(const std::string& message) {
  return {{"content", Json::array({text_content(shortened(printable(message), 2 * kLongestText))})},
          {"isError", true}};
}

}  // namespace corescope
