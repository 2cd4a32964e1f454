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
    {"--tab", "NAME", "flame (default), icicle, bottom-up, timeline, functions, diff or threads"},
    {"--layer", "NAME", "samples (default), steal, iowait, interrupts, frequency or wait"},
    {"--sort", "number|node|heat", "The order of the CPUs"},
    {"--pin", "LIST", "CPUs whose subsecond heatmaps stay side by side"},
    {"--search", "RE", "Light up these functions"},
    {"--tracks", "LIST", "Of series, runnable, switches, pressure, disks, throttling and dying"},
});

struct ViewArguments : RecordingArguments {
  /// The window reads these itself.
  std::array<OptionText, kWindowFlags.size()> window;
  bool wall = false;
};

/// The window is a program of its own, so that this one needs no graphics library.
[[noreturn]] int run_view(const ViewArguments& arguments) {
  std::vector<std::string> words{"corescope-view"};
  for (const SelectionFlag& flag : kSelectionFlags) {
    for (const std::string& value : arguments.selection.*flag.field)
      words.push_back(fmt::format("--{}={}", flag.name, value));
  }
  if (arguments.selection.utc) words.emplace_back("--utc");
  if (arguments.selection.wakers) words.emplace_back("--wakers");
  if (arguments.wall) words.emplace_back("--wall");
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
  std::vector<Option> options = given->options_with_state();
  options.push_back(given->wakers_option());
  options.front().required = false;
  options.insert(options.begin() + 1,
                 {"--wall", "", "Show a small subsecond heatmap of every CPU", &given->wall});
  for (size_t place = kWindowFlags.size(); place-- > 0;) {
    const auto [name, value, help] = kWindowFlags[place];
    options.insert(options.begin() + 1, {name, value, help, &given->window[place]});
  }
  return {"view", "Open the window: a heatmap of every CPU, and the flame graph of what you click",
          std::move(options), [given] { return run_view(*given); }};
}

}  // namespace corescope
