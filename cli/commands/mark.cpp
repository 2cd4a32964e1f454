#include <fmt/ranges.h>

#include "cli/command.h"
#include "cli/option_values.h"
#include "formats/error.h"
#include "formats/model/readings.h"
#include "formats/text/scanning.h"
#include "recorder/marks/mark_socket.h"

namespace corescope {
namespace {

struct MarkArguments {
  OptionText folder;
  std::vector<std::string> words;
};

int run_mark(const MarkArguments& arguments) {
  const std::string text = fmt::to_string(fmt::join(arguments.words, " "));
  if (trimmed(text).empty()) throw UsageError("the mark has no text; give one, such as \"deploy 41\"");
  if (text.size() > kMaxMarkBytes)
    throw UsageError("the mark has {} bytes, and the limit is {}; shorten it", text.size(), kMaxMarkBytes);
  if (send_mark(text, arguments.folder) != 0) return 0;
  throw Error("no recorder that this user can reach is running{}; start `corescope record`, or use sudo",
              arguments.folder ? " on " + *arguments.folder : "");
}

}  // namespace

Command mark_command() {
  const auto given = std::make_shared<MarkArguments>();
  return {"mark",
          "Put a note on the timeline of the running recorders",
          {{"-o,--output", "DIR", "Only that of the recorder which writes to this folder", &given->folder},
           {"TEXT", "", "Such as \"deploy 41\"", &given->words}},
          [given] { return run_mark(*given); }};
}

}  // namespace corescope
