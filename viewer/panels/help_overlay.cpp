#include "viewer/panels/help_overlay.h"

#include "viewer/panels/controls.h"

namespace corescope {
namespace {

/// With no keys, a heading.
struct HelpLine {
  std::string_view keys;
  std::string_view effect;
};

constexpr auto kHelpLines = std::to_array<HelpLine>({
    {"", "Select"},
    {"Click", "the spike under the pointer"},
    {"Drag", "a time, on one or more CPUs"},
    {"N, Shift+N", "the next spike, the one before"},
    {"Up, Down", "the same time on the next CPU"},
    {"A", "all that is in view"},
    {"G", "a time that you type or paste"},
    {"Alt+Left, Alt+Right", "back and forward"},
    {"", "Move"},
    {"Wheel, +, -", "zoom"},
    {"Right drag, Left, Right", "pan"},
    {"Z", "zoom to the selection"},
    {"Home, End", "show all, follow the last minute"},
    {"H", "from a host back to its fleet"},
    {"", "Heatmaps"},
    {"1 to 9, 0", "the layer; 0 waits, K wakers"},
    {"W", "the wall of all CPUs"},
    {"P", "pin the chosen CPU"},
    {"O", "sort by number, node or heat"},
    {"", "Stacks"},
    {"T, Shift+T", "the next tab, the one before"},
    {"/, Ctrl+F", "search by regular expression"},
    {"Click a frame", "zoom in on it"},
    {"Right click a frame", "its source; keep, hide or fold it"},
    {"B", "keep as the baseline of Diff"},
    {"Space", "play or pause the selection"},
    {"Comma, Full stop", "step back, step on"},
    {"Esc", "end the zoom, replay or search"},
    {"", "Timeline"},
    {"Click, Drag", "select a frame, a range"},
    {"Double click", "zoom to a frame"},
    {"Wheel on the names", "scroll; Shift+wheel does too"},
    {"Click a name", "fold it; its lower edge drags"},
    {"Click a wait's dot", "go to its waker"},
    {"", "Files"},
    {"Ctrl+R", "save a report"},
    {"M", "write a note on the selection"},
    {"Ctrl+O", "open; or drop a file here"},
    {"Ctrl+S, Ctrl+P, Ctrl+E", "save SVG, PNG or an extract"},
    {"Ctrl+C", "copy the folded stacks"},
    {"Ctrl+L", "copy the command for this view"},
    {"", "Window"},
    {"U", "local time, UTC or the host's"},
    {"L", "light or dark"},
    {"F", "let the stacks fill the window"},
    {"?, F1, Ctrl+Q", "this help; quit"},
});

}  // namespace

bool draw_help_overlay() {
  return draw_overlay("help", em(54), em(35), [](Rect room) {
    constexpr size_t kRows = (kHelpLines.size() + 1) / 2;
    const float row = std::floor(room.height() / kRows);
    Rect column = room.take_left(room.width() / 2);
    for (size_t place = 0; place < kHelpLines.size(); ++place) {
      if (place == kRows) column = room;
      Rect line = column.take_top(row);
      const auto& [keys, effect] = kHelpLines[place];
      if (!keys.empty())
        draw_text(line.take_left(std::min(em(11), line.width() * 0.45F)), keys, theme().text);
      draw_text(line, effect, keys.empty() ? theme().accent : theme().dim);
    }
  });
}

}  // namespace corescope
