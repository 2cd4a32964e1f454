// The tools that take no selection.
#include <nlohmann/json.hpp>

#include <thread>

#include "analysis/counters/counter_grid.h"
#include "answers/words/recording_words.h"
#include "cli/mcp/tool.h"
#include "cli/output/host_report.h"
#include "cli/output/results.h"
#include "cli/output/run_queue_table.h"
#include "formats/text/quantities.h"
#include "recorder/host/host_facts.h"
#include "recorder/host/run_queue.h"

namespace corescope {
namespace {

bool is_of_this_boot(const Recording& recording) {
  return recording.latest_header().fact("boot_id") ==
         read_value(HostPaths().proc + "/sys/kernel/random/boot_id");
}

Json recording_json(const Recording& recording) {
  const SegmentHeader& header = recording.latest_header();
  Json result = span_json(recording.span(), recording);
  result.update(
      {{"time",
        recording.has_times() ? Json(time_style_for({}, recording).range(recording.span(), 0)) : Json()},
       {"wall_clock", recording.has_wall_clock()},
       {"cpus", format_cpu_list(recording.cpus())},
       {"events", Json::array()},
       {"is_being_written", !recording.segments().back().reader.sealed() &&
                                std::chrono::system_clock::now() - recording.span().end < 10s},
       {"is_of_this_host", is_of_this_boot(recording)}});
  for (const EventInfo& event : recording.events())
    result["events"].push_back(
        {{"name", event.name},
         {"hz", event.period == 0ns ? Json() : Json(std::lround(ratio(1s, event.period)))}});
  // Not all facts: the kernel's command line may hold a secret.
  for (const char* fact : {"hostname", "kernel", "cpu_model", "hypervisor", "time_zone", "scope", "counters",
                           "sched", "irq", "block", "missing"})
    result[fact] = header.facts.contains(fact) ? Json(header.fact(fact)) : Json();
  result["unavailable"] = unavailable_sources(
      Inquiry(recording), recording.span().clipped_to({recording.span().end - 10min, recording.span().end}));
  return result;
}

Json answer_capabilities(const Json& /*arguments*/, Evidence& evidence, const Wording& words) {
  const EventProbes probes = probe_events();
  Json result{{"mode", evidence.has_recording() ? "recording" : "live"},
              {"recording", nullptr},
              {"host", host_json(probes, diagnose_host({}, probes))},
              {"notes", Json::array()}};
  if (!evidence.has_recording()) {
    result["notes"].push_back(
        fmt::format("there is no recording, so each tool samples the host for up to {} s, one at a time, "
                    "which disturbs it",
                    kLongestCaptureSeconds));
    return result;
  }
  if (!evidence.fleet().empty()) {
    result["mode"] = "fleet";
    result["notes"].push_back(
        "this is a fleet: `hosts` lists them, and `spikes`, `explain`, `hot_stacks` and `diff` answer for "
        "many. "
        "The other tools need one `host`. The key `host` here is about the server's own machine");
    return result;
  }
  const auto recording = evidence.recording();
  result["recording"] = recording_json(*recording);
  result["notes"] = words.of_each(recording->notes());
  if (const std::string lacks = lacking_views(*recording); !lacks.empty()) result["notes"].push_back(lacks);
  result["notes"].push_back("`host` is about the server's own rights, which matter only to run_queue");
  return result;
}

Json answer_run_queue(const Json& arguments, Evidence& evidence, const Wording& /*words*/) {
  constexpr size_t kMostTasks = 50;
  // The kernel's full report disturbs a big machine.
  static std::mutex mutex;
  static MonoTime read_at = std::chrono::steady_clock::now() - 1s;
  const std::scoped_lock lock(mutex);
  std::this_thread::sleep_until(read_at + 1s);
  read_at = std::chrono::steady_clock::now();

  const RunQueue queue = read_run_queue({}, arguments["cpu"].get<CpuId>());
  Table table = run_queue_table(queue);
  Json notes = Json::array();
  if (table.rows.size() > kMostTasks)
    notes.push_back(fmt::format("{} of {} tasks are listed", kMostTasks, table.rows.size()));
  table.rows.resize(std::min(table.rows.size(), kMostTasks));
  if (evidence.has_recording() && !is_of_this_boot(*evidence.recording()))
    notes.push_back("this is the server's host now, and the recording is of another host or boot");
  return {{"cpu", arguments["cpu"]},
          {"source", queue.source},
          {"tasks", rows_json(table)},
          {"notes", std::move(notes)}};
}

}  // namespace

Tool capabilities_tool() {
  return {.name = "capabilities",
          .title = "What can be asked",
          .description =
              "Call this first. The recording's host, time, CPUs and sources, what it lacks and why, and "
              "what this host offers.",
          .results = {{"mode", "string"}, {"host", "object"}},
          .answer_of_host = answer_capabilities};
}

Tool run_queue_tool() {
  return {.name = "run_queue",
          .title = "One CPU's run queue now",
          .description =
              "Who runs and who waits on one CPU of the server's host at this moment. It may disturb a big "
              "machine, so do not poll it. For the past, use starvation or replay.",
          .results = {{"cpu", "integer"}, {"source", "string"}, {"tasks", "array"}},
          .parameters = {{"cpu", Parameter::Type::integer, "The CPU", "", 0, kMaxCpus - 2, true}},
          .answer_of_host = answer_run_queue};
}

}  // namespace corescope
