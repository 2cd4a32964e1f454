#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "answers/words/stack_fault_words.h"
#include "cli/command.h"
#include "cli/output/host_report.h"
#include "cli/output/results.h"
#include "cli/own_sampling.h"
#include "formats/text/printable.h"
#include "recorder/errands/running_processes.h"
#include "recorder/events/event_encoding.h"
#include "recorder/host/diagnosis.h"

namespace corescope {
namespace {

struct DoctorArguments {
  bool events = false;
  bool json = false;
  bool no_sampling = false;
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

/// Of the processes that run now: what a short recording shows, or else what their files tell.
PoorStacks poor_stacks_here(const EventProbes& probes) {
  if (probes.whole_machine == 0) {
    RecordOptions options;
    options.plan.frequency = 199;
    options.duration = 500ms;
    options.reads_counters = options.records_waits = false;
    // The checks have said all that it would warn of.
    if (const auto recording = sample_into_memory(options, [](const std::string&) {})) {
      PoorStacks found = find_poor_stacks(Inquiry(*recording));
      std::erase_if(found.processes,
                    [](const PoorProcess& process) { return process.name.starts_with("corescope"); });
      return found;
    }
  }
  PoorStacks found;
  for (const auto& [process, reason] : survey_runtimes())
    found.processes.push_back(
        {.name = printable(process), .faults = {{StackFault::Kind::no_language, reason}}});
  return found;
}

std::string host_report(bool as_json, bool looks_at_processes) {
  const EventProbes probes = probe_events();
  std::string text;
  const std::vector<HostCheck> checks = diagnose_host({}, probes);
  for (const HostCheck& check : checks) {
    text += fmt::format("{:8}{:15}{}\n", check.ok ? "ok" : "missing", check.name, printable(check.found));
    if (!check.ok) text += fmt::format("{0:22}costs: {1}\n{0:22}mend:  {2}\n", "", check.cost, check.remedy);
  }
  Json json = host_json(probes, checks);
  json["poor_stacks"] = nullptr;
  if (looks_at_processes) {
    const PoorStacks poor = poor_stacks_here(probes);
    json["poor_stacks"] = poor_stacks_json(poor);
    for (const std::string& line : describe_poor_stacks(poor))
      text += fmt::format("{:8}{:15}{}\n", "poor", "stacks", line);
  }
  return as_json ? json_text(json) : text;
}

}  // namespace

Command doctor_command() {
  const auto given = std::make_shared<DoctorArguments>();
  return {"doctor",
          "Say what this host offers, what each gap costs and how to mend it",
          {{"--events", "", "List the events that libpfm4 has for this machine", &given->events},
           {"--no-sampling", "", "Do not look for processes whose stacks would be cut or nameless",
            &given->no_sampling},
           {"--json", "", "Print JSON", &given->json}},
          [given] {
            write_result(given->events ? events_report(given->json)
                                       : host_report(given->json, !given->no_sampling));
            return 0;
          }};
}

}  // namespace corescope
