#include <getopt.h>
#include <re2/re2.h>

#include "formats/bytes/output_file.h"
#include "formats/text/console.h"
#include "viewer/panels/main_screen.h"
#include "viewer/platform/window.h"

namespace corescope {
namespace {

struct ViewerArguments {
  std::string path;
  SelectionText selection;
  std::optional<std::string> screenshot;
  std::optional<WindowSize> size;
};

WindowSize parse_window_size(const std::string& text) {
  WindowSize size;
  if (!RE2::FullMatch(text, R"((\d{3,4})x(\d{3,4}))", &size.width, &size.height) || size.width < 640 ||
      size.height < 480) {
    throw UsageError("--size cannot be '{}'; give a width and height from 640x480 to 9999x9999", text);
  }
  return size;
}

/// People meet these flags through `corescope view`, which has the help.
ViewerArguments parse_viewer_arguments(int argc, char** argv) {
  std::vector<option> options;
  options.reserve(kSelectionFlags.size() + 4);
  // The names are string literals, so they end in a NUL.
  for (const SelectionFlag& flag : kSelectionFlags)
    options.push_back({std::to_address(flag.name.begin()), required_argument, nullptr, 0});
  options.insert(options.end(), {{"utc", no_argument, nullptr, 'u'},
                                 {"screenshot", required_argument, nullptr, 'p'},
                                 {"size", required_argument, nullptr, 's'},
                                 {}});
  ViewerArguments arguments;
  opterr = 0;
  for (int position = 0, code = 0; (code = getopt_long(argc, argv, "", options.data(), &position)) != -1;) {
    switch (code) {
      case 0:
        (arguments.selection.*kSelectionFlags[static_cast<size_t>(position)].field).emplace_back(optarg);
        break;
      case 'u': arguments.selection.utc = true; break;
      case 'p': arguments.screenshot = optarg; break;
      case 's': arguments.size = parse_window_size(optarg); break;
      default: throw UsageError("cannot use {}; see `corescope view --help`", argv[optind - 1]);
    }
  }
  if (optind != argc - 1) throw UsageError("give one recording; see `corescope view --help`");
  arguments.path = argv[optind];
  return arguments;
}

int run_viewer(const ViewerArguments& arguments) {
  // Declared first, so that it outlives the threads that wake it; opened last, so that a bad recording or
  // selection is reported without a window flashing up.
  std::optional<Window> window;
  Document document(arguments.path, arguments.selection, Window::wake);
  document.recording().check_output(arguments.screenshot.value_or("-"));
  window.emplace(arguments.size, !arguments.screenshot);
  MainScreen screen(document, *window);
  const auto draw = [&screen] { screen.draw(); };
  // The layout, and then the scrolling, each follow an answer by a frame.
  constexpr int kFramesToSettle = 3;
  for (int settled = 0; window->wait_for_frame();) {
    std::optional<Image> picture;
    window->render(draw, settled >= kFramesToSettle ? &picture : nullptr);
    if (!arguments.screenshot) continue;
    if (picture) {
      write_file(*arguments.screenshot, picture->png());
      break;
    }
    settled = document.is_settled() ? settled + 1 : 0;
    if (settled != 0) Window::wake();
  }
  return 0;
}

}  // namespace
}  // namespace corescope

int main(int argc, char** argv) {
  return corescope::run_reporting_errors(
      [&] { return corescope::run_viewer(corescope::parse_viewer_arguments(argc, argv)); });
}
