#include "viewer/model/view_options.h"

#include <fmt/format.h>

#include "answers/words/shell_wording.h"
#include "formats/text/choices.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr std::array<std::string_view, 2> kFoldNames = {"pools", "recursion"};

void apply_folding_flag(Folding& folding, std::string_view flag, const std::string& text) {
  for (std::string_view rest = text; flag == "fold" && !rest.empty();)
    (choice_among("--fold", take_until(rest, ','), kFoldNames) == 0 ? folding.pools : folding.recursion) =
        true;
  if (flag == "fold-library") folding.libraries.emplace_back(base_name(text));
}

void apply_opening_flag(ViewOptions& options, std::string_view flag, const std::string& text) {
  if (flag == "view-from") options.shown.from = {text};
  if (flag == "view-to") options.shown.to = {text};
  for (const SelectionFlag& known : kSelectionFlags) {
    if (flag == fmt::format("base-{}", known.name)) (options.base.*known.field).push_back(text);
  }
}

std::string repeated_flag(std::string_view flag, const std::vector<std::string>& values) {
  std::string arguments;
  for (const std::string& value : values) arguments += fmt::format(" --{} {}", flag, shell_word(value));
  return arguments;
}

}  // namespace

void apply_view_flag(ViewOptions& options, std::string_view flag, const std::string& text) {
  if (flag == "tab") options.tab = id_at<Tab>(choice_among("--tab", text, kTabNames));
  // The window's button calls the samples "busy".
  if (flag == "layer" && text != "busy")
    options.layer = id_at<HeatLayer>(choice_among("--layer", text, kHeatLayerNames));
  if (flag == "sort") options.sorting = id_at<LaneSorting>(choice_among("--sort", text, kLaneSortingNames));
  if (flag == "wall") options.wall = true;
  if (flag == "search") options.pattern = text;
  for (std::string_view rest = text; flag == "tracks" && !rest.empty();)
    options.tracks.set(choice_among("--tracks", take_until(rest, ','), kTrackKindNames));
  if (flag == "fill") options.filling = id_at<Panel>(choice_among("--fill", text, kPanelNames));
  if (flag == "timeline")
    options.tracks_of = id_at<TrackOwners>(choice_among("--timeline", text, kTrackOwnersNames));
  if (flag == "inverted") options.is_inverted = true;
  if (flag == "focus") options.focus.push_back(text);
  if (flag == "function") options.function = text;
  if (flag == "show-source") options.function_part = FunctionPart::source;
  if (flag == "source") options.source_folders.push_back(text);
  apply_folding_flag(options.folding, flag, text);
  apply_opening_flag(options, flag, text);
  if (flag != "pin") return;
  options.pinned = parse_cpu_list(text).value_or(std::vector<CpuId>());
  if (options.pinned.empty() || options.pinned.size() > kMostPinned)
    throw UsageError("--pin cannot be '{}'; give up to {} CPUs, such as 3,8-11", text, kMostPinned);
}

std::string view_arguments(const ViewOptions& options) {
  std::string arguments;
  if (options.tab != Tab::flame) arguments += fmt::format(" --tab {}", kTabNames[index_of(options.tab)]);
  if (options.layer != HeatLayer::samples)
    arguments += fmt::format(" --layer {}", kHeatLayerNames[index_of(options.layer)]);
  if (options.sorting != LaneSorting::number)
    arguments += fmt::format(" --sort {}", kLaneSortingNames[index_of(options.sorting)]);
  if (options.wall) arguments += " --wall";
  if (!options.pinned.empty()) arguments += " --pin " + format_cpu_list(options.pinned);
  if (!options.pattern.empty()) arguments += " --search " + shell_word(options.pattern);
  if (options.filling) arguments += fmt::format(" --fill {}", kPanelNames[index_of(*options.filling)]);
  if (options.tracks_of == TrackOwners::cpus) arguments += " --timeline cpus";
  if (options.is_inverted) arguments += " --inverted";
  if (!options.function.empty()) arguments += " --function " + shell_word(options.function);
  if (options.function_part == FunctionPart::source) arguments += " --show-source";
  if (options.folding.pools) arguments += " --fold pools";
  if (options.folding.recursion) arguments += " --fold recursion";
  arguments += repeated_flag("fold-library", options.folding.libraries) +
               repeated_flag("focus", options.focus) + repeated_flag("source", options.source_folders);
  std::vector<std::string_view> tracks;
  for (size_t kind = 0; kind < options.tracks.size(); ++kind) {
    if (options.tracks[kind]) tracks.push_back(kTrackKindNames[kind]);
  }
  return tracks.empty() ? arguments : fmt::format("{} --tracks {}", arguments, fmt::join(tracks, ","));
}

}  // namespace corescope
