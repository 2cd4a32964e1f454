#include <nlohmann/json.hpp>

#include "cli/output/fleet_report.h"
#include "cli/output/results.h"
#include "cli/selection_options.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

struct HostsArguments : RecordingArguments {
  bool json = false;
};

int run_hosts(const HostsArguments& arguments) {
  if (const std::string path = arguments.path.value_or(""); !is_fleet(path))
    throw Error(
        "{} is no fleet; give a folder that has a recording for each host, or an address like "
        "http://HOST:8123/DATABASE",
        printable(path));
  const HostsAnswer answer = answer_hosts(arguments.open_fleet());
  write_result(arguments.json ? json_text(hosts_json(answer)) : hosts_text(answer));
  print_remarks(answer);
  return 0;
}

}  // namespace

Command hosts_command() {
  const auto given = std::make_shared<HostsArguments>();
  std::vector<Option> options = given->fleet_options(given->options());
  std::erase_if(options, [](const Option& option) {
    constexpr auto kTaken = std::to_array<std::string_view>(
        {"--from", "--to", "--at", "--tz", "--utc", "--host", "--label", "--credentials", "--ca-file"});
    return std::ranges::count(kTaken, option.names) == 0;
  });
  options.insert(options.begin(),
                 {{"FLEET", "", "A folder with a recording for each host, or http://HOST:8123/DATABASE",
                   &given->path, true},
                  {"--json", "", "Print JSON", &given->json}});
  return {"hosts", "List a fleet's hosts, and say which are missing, late or have a wrong clock",
          std::move(options), [given] { return run_hosts(*given); }};
}

}  // namespace corescope
