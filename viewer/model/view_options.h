#pragma once

#include "analysis/views/counter_tracks.h"
#include "analysis/views/layers.h"

namespace corescope {

enum class Tab : uint8_t { flame, icicle, bottom_up, timeline, functions, diff, threads };
inline constexpr std::array<std::string_view, 7> kTabNames = {"flame",     "icicle", "bottom-up", "timeline",
                                                              "functions", "diff",   "threads"};

enum class LaneSorting : uint8_t { number, node, heat };
inline constexpr std::array<std::string_view, 3> kLaneSortingNames = {"number", "node", "heat"};

/// How a selection is looked at.
struct ViewOptions {
  Tab tab = Tab::flame;
  HeatLayer layer = HeatLayer::samples;
  LaneSorting sorting = LaneSorting::number;
  bool wall = false;
  TrackKinds tracks;
  std::vector<CpuId> pinned;  ///< Ascending.
  std::string pattern;        ///< The search, as typed.
};

inline constexpr size_t kMostPinned = 6;

/// Takes one of the flags of `view` that `view_arguments` writes. Throws `UsageError`.
void apply_view_flag(ViewOptions& options, std::string_view flag, const std::string& text);
/// " --tab diff ...", for a shell.
std::string view_arguments(const ViewOptions& options);

}  // namespace corescope
