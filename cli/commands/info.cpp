#include <nlohmann/json.hpp>

#include "cli/output/info_report.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"

namespace corescope {
namespace {

struct InfoArguments : RecordingArguments {
  bool json = false;
};

int run_info(const InfoArguments& arguments) {
  const Recording recording = arguments.open();
  const TimeStyle style = time_style_for(arguments.selection, recording);
  const InfoAnswer answer = answer_info(Inquiry(recording, print_note), shell_wording());
  write_result(arguments.json ? json_text(info_json(answer)) : info_text(answer, style));
  return 0;
}

}  // namespace

Command info_command() {
  const auto given = std::make_shared<InfoArguments>();
  std::vector<Option> options = given->path_and_zone_options();
  options.push_back({"--json", "", "Print JSON", &given->json});
  return {"info", "Say what a recording holds and what it lost, and check its checksums", std::move(options),
          [given] { return run_info(*given); }};
}

}  // namespace corescope
