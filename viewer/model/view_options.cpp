#include "viewer/model/view_options.h"

#include <fmt/format.h>

#include "answers/words/shell_wording.h"
#include "formats/text/choices.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {

void apply_view_flag(ViewOptions& options, std::string_view flag, const std::string& text) {
  if (flag == "tab") options.tab = id_at<Tab>(choice_among("--tab", text, kTabNames));
  if (flag == "layer") options.layer = id_at<HeatLayer>(choice_among("--layer", text, kHeatLayerNames));
  if (flag == "sort") options.sorting = id_at<LaneSorting>(choice_among("--sort", text, kLaneSortingNames));
  if (flag == "wall") options.wall = true;
  if (flag == "search") options.pattern = text;
  for (std::string_view rest = text; flag == "tracks" && !rest.empty();)
    options.tracks.set(choice_among("--tracks", take_until(rest, ','), kTrackKindNames));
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
  std::vector<std::string_view> tracks;
  for (size_t kind = 0; kind < options.tracks.size(); ++kind) {
    if (options.tracks[kind]) tracks.push_back(kTrackKindNames[kind]);
  }
  return tracks.empty() ? arguments : fmt::format("{} --tracks {}", arguments, fmt::join(tracks, ","));
}

}  // namespace corescope
