#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "cli/option_values.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

constexpr auto kWindowFlags = std::to_array<std::array<const char*, 3>>({
    {"--screenshot", "FILE.png", "Save a picture of the window and exit"},
    {"--size", "WxH", "The window's size in pixels, such as 1366x768"},
    {"--scale", "N", "From 1 to 4 (default: the screen's)"},
    {"--theme", "dark|light", "The default is the one that was last chosen"},
    {"--tab", "NAME", "flame (default), icicle, bottom-up, timeline, tree, functions, diff or threads"},
    {"--layer", "NAME", "samples (default), steal, iowait, interrupts, frequency or wait"},
    {"--sort", "number|node|heat", "The order of the CPUs"},
    {"--pin", "LIST", "CPUs whose subsecond heatmaps stay side by side"},
    {"--search", "RE", "Light up these functions"},
    {"--tracks", "LIST", "Of series, runnable, switches, pressure, disks, throttling and dying"},
    {"--fill", "PANEL", "Let cpus, seconds, stacks, spikes or selection fill the window"},
    {"--timeline", "threads|cpus", "What the timeline has a track for (default threads)"},
    {"--function", "NAME", "The one that the functions tab is about"},
    {"--view-from", "TIME", "Zoom the lanes and the timeline to start here"},
    {"--view-to", "TIME", "Zoom them to end here"},
});
/// These may be given many times.
constexpr auto kWindowLists = std::to_array<std::array<const char*, 3>>({
    {"--fold", "pools|recursion", "Merge the threads of each pool, or fold recursion"},
    {"--fold-library", "NAME", "Of a run of frames in this file, keep the first"},
    {"--focus", "FRAME", "Zoom the flame graph: once for each frame, from the thread on"},
    {"--source", "DIR", "Look for source files in this folder"},
});
constexpr auto kWindowSwitches = std::to_array<std::array<const char*, 2>>({
    {"--wall", "Show a small subsecond heatmap of every CPU"},
    {"--inverted", "Start the call tree at the innermost functions"},
    {"--show-source", "In the functions tab, show the source"},
});

struct ViewArguments : RecordingArguments {
  /// The window reads these itself.
  std::array<OptionText, kWindowFlags.size()> window;
  std::array<std::vector<std::string>, kWindowLists.size()> lists;
  std::array<bool, kWindowSwitches.size()> switches{};
  SelectionText base;
};

/// The window is a program of its own, so that this one needs no graphics library.
[[noreturn]] int run_view(const ViewArguments& arguments) {
  std::vector<std::string> words{"corescope-view"};
  for (const SelectionFlag& flag : kSelectionFlags) {
    for (const std::string& value : arguments.selection.*flag.field)
      words.push_back(fmt::format("--{}={}", flag.name, value));
    for (const std::string& value : arguments.base.*flag.field)
      words.push_back(fmt::format("--base-{}={}", flag.name, value));
  }
  if (arguments.selection.utc) words.emplace_back("--utc");
  if (arguments.selection.wakers) words.emplace_back("--wakers");
  for (size_t place = 0; place < kWindowSwitches.size(); ++place) {
    if (arguments.switches[place]) words.emplace_back(kWindowSwitches[place][0]);
  }
  for (size_t place = 0; place < kWindowLists.size(); ++place) {
    for (const std::string& value : arguments.lists[place])
      words.push_back(fmt::format("{}={}", kWindowLists[place][0], value));
  }
  for (size_t place = 0; place < kWindowFlags.size(); ++place) {
    if (const OptionText& value = arguments.window[place])
      words.push_back(fmt::format("{}={}", kWindowFlags[place][0], *value));
  }
  if (arguments.path) words.insert(words.end(), {"--", *arguments.path});

  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename(words.front());
  ::execv(beside.c_str(), argv.data());
  if (errno == ENOENT) ::execvp(argv.front(), argv.data());
  throw Error(
      "cannot run corescope-view: {}; install the corescope-view package, or use `corescope heatmap` and "
      "`corescope flame`",
      errno_text(errno));
}

}  // namespace

Command view_command() {
  const auto given = std::make_shared<ViewArguments>();
  std::vector<Option> options = given->fleet_options(given->options_with_state(), /*takes_stack=*/true);
  options.push_back(given->wakers_option());
  options.front().required = false;
  std::vector<Option> own;
  own.reserve(kWindowFlags.size() + kWindowLists.size() + kWindowSwitches.size());
  for (size_t place = 0; place < kWindowFlags.size(); ++place)
    own.push_back(
        {kWindowFlags[place][0], kWindowFlags[place][1], kWindowFlags[place][2], &given->window[place]});
  for (size_t place = 0; place < kWindowLists.size(); ++place)
    own.push_back(
        {kWindowLists[place][0], kWindowLists[place][1], kWindowLists[place][2], &given->lists[place]});
  for (size_t place = 0; place < kWindowSwitches.size(); ++place)
    own.push_back({kWindowSwitches[place][0], "", kWindowSwitches[place][1], &given->switches[place]});
  options.insert(options.begin() + 1, own.begin(), own.end());
  for (const SelectionFlag& flag : kSelectionFlags) {
    if ((flag.use != SelectionFlag::Use::any && flag.use != SelectionFlag::Use::waits) || flag.name == "tz")
      continue;
    options.push_back({fmt::format("--base-{}", flag.name), std::string(flag.value),
                       fmt::format("As --{}", flag.name), &(given->base.*flag.field), false,
                       "The baseline of the diff tab"});
  }
  return {"view", "Open the window: a heatmap of every CPU, and the flame graph of what you click",
          std::move(options), [given] { return run_view(*given); }};
}

}  // namespace corescope
