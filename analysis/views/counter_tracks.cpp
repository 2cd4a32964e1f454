#include "analysis/views/counter_tracks.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/recording/labels.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

struct TrackRecipe {
  std::string_view title;
  Metric metric;
  std::string_view unit;
  double scale = 1;
  std::string_view detail;
};

constexpr std::array<TrackRecipe, kTrackKindNames.size()> kTrackRecipes = {{
    {"Your series", Metric::user_series, ""},
    {"Runnable tasks", Metric::runnable, ""},
    {"Context switches", Metric::switches, "/s"},
    {"Pressure", Metric::pressure, "%", 0.1, "some"},
    {"Disk busy", Metric::disk_busy_time, "%", 0.1},
    {"Throttled", Metric::cgroup_throttled, "%", 0.1},
    {"Dying memory cgroups", Metric::memcg_dying, ""},
}};

CounterTrack track_of(const CounterGrid& grid, const CounterRow& row, const TrackRecipe& recipe,
                      const StoredWorkloads& workloads) {
  const std::string& subject = row.series.subject;
  CounterTrack track{std::string(recipe.title), recipe.unit};
  if (!subject.empty())
    track.name += ", " + (recipe.metric == Metric::cgroup_throttled
                              ? cgroup_label(subject, workload_of(subject, workloads))
                              : printable(subject));
  if (recipe.metric == Metric::user_series) track.name = printable(subject);
  for (size_t column = 0; column < grid.columns.size(); ++column) {
    std::optional<double>& value = track.values.emplace_back(grid.value_of(row, column));
    if (!value) continue;
    *value *= recipe.scale;
    track.lowest = std::min(track.lowest, *value);
    track.highest = std::max(track.highest, *value);
  }
  return track;
}

}  // namespace

std::string_view track_title(TrackKind kind) { return kTrackRecipes[index_of(kind)].title; }

CounterTracks build_counter_tracks(const Inquiry& inquiry, TrackKinds kinds, WallInterval span, Nanos step) {
  constexpr size_t kMostOfAKind = 3;
  if (kinds.none()) return {};
  MetricSet metrics;
  for (size_t kind = 0; kind < kinds.size(); ++kind)
    metrics[index_of(kTrackRecipes[kind].metric)] = kinds[kind];
  const CounterGrid grid = read_counter_grid(inquiry, even_columns(span, step), metrics);
  const StoredWorkloads workloads =
      grid.rows_of(Metric::cgroup_throttled).empty() ? StoredWorkloads() : inquiry.workloads(span);
  CounterTracks result{grid.columns, {}};
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    if (!kinds[kind]) continue;
    const TrackRecipe& recipe = kTrackRecipes[kind];
    std::vector<CounterTrack> tracks;
    for (const CounterRow& row : grid.rows_of(recipe.metric)) {
      if (row.series.detail == recipe.detail) tracks.push_back(track_of(grid, row, recipe, workloads));
    }
    if (tracks.empty()) tracks.push_back({std::string(recipe.title), recipe.unit});
    if (tracks.size() > kMostOfAKind)
      std::ranges::stable_sort(tracks, std::greater(), &CounterTrack::highest);
    tracks.resize(std::min(tracks.size(), kMostOfAKind));
    std::ranges::move(tracks, std::back_inserter(result.tracks));
  }
  return result;
}

}  // namespace corescope
