#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "cli/option_values.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct ViewArguments : RecordingArguments {
  OptionText screenshot, size;
};

/// The window is a program of its own, so that this one needs no graphics library.
[[noreturn]] int run_view(const ViewArguments& arguments) {
  std::vector<std::string> words{"corescope-view"};
  for (const SelectionFlag& flag : kSelectionFlags) {
    for (const std::string& value : arguments.selection.*flag.field)
      words.push_back(fmt::format("--{}={}", flag.name, value));
  }
  if (arguments.selection.utc) words.emplace_back("--utc");
  if (arguments.screenshot) words.push_back("--screenshot=" + *arguments.screenshot);
  if (arguments.size) words.push_back("--size=" + *arguments.size);
  words.insert(words.end(), {"--", arguments.path.value_or("")});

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
  std::vector<Option> options = given->options();
  options.insert(
      options.begin() + 1,
      {
          {"--screenshot", "FILE.png", "Save a picture of the window and exit", &given->screenshot},
          {"--size", "WxH", "The window's size in pixels, such as 1366x768", &given->size},
      });
  return {"view", "Open the window: a heatmap of every CPU, and the flame graph of what you click",
          std::move(options), [given] { return run_view(*given); }};
}

}  // namespace corescope
