#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/output/host_report.h"
#include "cli/output/results.h"
#include "formats/text/printable.h"
#include "recorder/events/event_encoding.h"
#include "recorder/host/diagnosis.h"

namespace corescope {
namespace {

struct DoctorArguments {
  bool events = false;
  bool json = false;
};

std::string events_report(bool as_json) {
  std::string text;
  Json events = Json::array();
  for (const EventDescription& event : list_events()) {
    text += fmt::format("{:50} {}\n", printable(event.name), shortened(printable(event.description), 100));
    events.push_back({{"name", event.name}, {"description", event.description}});
  }
  return as_json ? json_text({{"events", std::move(events)}}) : text;
}

std::string host_report(bool as_json) {
  const EventProbes probes = probe_events();
  std::string text;
  const std::vector<HostCheck> checks = diagnose_host({}, probes);
  for (const HostCheck& check : checks) {
    text += fmt::format("{:8}{:15}{}\n", check.ok ? "ok" : "missing", check.name, printable(check.found));
    if (!check.ok) text += fmt::format("{0:22}costs: {1}\n{0:22}mend:  {2}\n", "", check.cost, check.remedy);
  }
  return as_json ? json_text(host_json(probes, checks)) : text;
}

}  // namespace

Command doctor_command() {
  const auto given = std::make_shared<DoctorArguments>();
  return {"doctor",
          "Say what this host offers, what each gap costs and how to mend it",
          {{"--events", "", "List the events that libpfm4 has for this machine", &given->events},
           {"--json", "", "Print JSON", &given->json}},
          [given] {
            write_result(given->events ? events_report(given->json) : host_report(given->json));
            return 0;
          }};
}

}  // namespace corescope
