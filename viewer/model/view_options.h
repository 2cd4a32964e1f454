#pragma once

#include "analysis/timeline/track_cells.h"
#include "analysis/views/counter_tracks.h"
#include "analysis/views/folding.h"
#include "analysis/views/layers.h"
#include "answers/selection/selection.h"

namespace corescope {

enum class Tab : uint8_t { flame, icicle, bottom_up, timeline, tree, functions, diff, threads };
inline constexpr std::array<std::string_view, 8> kTabNames = {"flame", "icicle",    "bottom-up", "timeline",
                                                              "tree",  "functions", "diff",      "threads"};

enum class LaneSorting : uint8_t { number, node, heat };
inline constexpr std::array<std::string_view, 3> kLaneSortingNames = {"number", "node", "heat"};

/// The wall takes the place of `cpus` and `seconds`.
enum class Panel : uint8_t { cpus, seconds, stacks, spikes, selection };
inline constexpr std::array<std::string_view, 5> kPanelNames = {"cpus", "seconds", "stacks", "spikes",
                                                                "selection"};

enum class FunctionPart : uint8_t { sandwich, source };

/// How a selection is looked at.
struct ViewOptions {
  Tab tab = Tab::flame;
  HeatLayer layer = HeatLayer::samples;
  LaneSorting sorting = LaneSorting::number;
  bool wall = false;
  TrackKinds tracks;
  std::vector<CpuId> pinned;     ///< Ascending.
  std::string pattern;           ///< The search, as typed.
  std::optional<Panel> filling;  ///< The one that fills the window.
  TrackOwners tracks_of = TrackOwners::threads;
  bool is_inverted = false;  ///< The call tree is.
  Folding folding;
  /// The names from the root to the frame that a flame graph is zoomed to.
  std::vector<std::string> focus;
  /// The one that the tab of functions is about; if that is empty, the first.
  std::string function;
  FunctionPart function_part = FunctionPart::sandwich;
  std::vector<std::string> source_folders;

  /// These two are only read when a recording is opened: the time in view, and how the baseline differs from
  /// the whole recording.
  SelectionText shown, base;
};

inline constexpr size_t kMostPinned = 6;

/// Adds it, or takes it out if it is there.
template <class Item>
void toggle_item(std::vector<Item>& items, const Item& item) {
  if (std::erase(items, item) == 0) items.push_back(item);
}

/// The flags of `view` that `apply_view_flag` takes, but for those of the baseline.
inline constexpr auto kViewFlags =
    std::to_array({"tab", "layer", "sort", "pin", "search", "tracks", "fill", "timeline", "fold",
                   "fold-library", "focus", "function", "source", "view-from", "view-to"});
inline constexpr auto kViewSwitches = std::to_array({"wall", "inverted", "show-source"});

/// Takes one of the flags of `view`, and ignores those that are not about these options. Throws `UsageError`.
void apply_view_flag(ViewOptions& options, std::string_view flag, const std::string& text);
/// " --tab diff ...", for a shell. It leaves out `shown` and `base`.
std::string view_arguments(const ViewOptions& options);

}  // namespace corescope
