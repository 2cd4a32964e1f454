// The tools that answer with tables of counters and traces.
#include <nlohmann/json.hpp>

#include "answers/table_answer.h"
#include "cli/mcp/tool.h"

namespace corescope {
namespace {

/// One list of a tool's result.
struct TablePart {
  std::string_view key;
  std::string_view topic;
  /// The column to rank by, if not the topic's own.
  std::string_view heat;
  /// The hottest single readings, and not the means of the whole selection.
  bool by_reading = false;
};

Json part_rows(ToolCall& call, const TablePart& part) {
  Topic topic = topic_named(part.topic);
  if (!part.heat.empty()) topic.heat = part.heat;
  const TableRequest request =
      part.by_reading ? TableRequest{topic, std::nullopt, call.limit} : TableRequest{topic, kMaxTime};
  Table table;
  const Answer answer = answer_table(
      call.scope, request, [&table](const std::string& /*title*/, Table whole) { table = std::move(whole); });
  for (const std::string& note : answer.notes) call.notes.push_back(fmt::format("{}: {}", part.key, note));
  call.note_cut(part.key, table.rows.size());
  if (!topic.heat.empty()) table.keep_largest(topic.heat, call.limit);
  // Of a log, the latest.
  if (table.rows.size() > call.limit)
    table.rows.erase(table.rows.begin(), table.rows.end() - static_cast<ptrdiff_t>(call.limit));
  Json rows = rows_json(table);
  for (Json& row : rows) {
    if (!part.by_reading) row.erase("start");
    if (!part.by_reading) row.erase("end");
  }
  return rows;
}

Tool table_tool(std::string_view name, std::string_view title, std::string_view description,
                const std::vector<TablePart>& parts, Capture capture = Capture::plain) {
  Tool tool{name, title, description, {}, {}, capture};
  for (const TablePart& part : parts) tool.results.emplace_back(part.key, "array");
  tool.answer = [parts](ToolCall& call) {
    Json result = Json::object();
    FilterSet applied;
    for (const TablePart& part : parts) {
      result[part.key] = part_rows(call, part);
      applied |= topic_named(part.topic).filters;
    }
    call.answer = answer_about(call.scope, restricted_by(call.scope.query, applied));
    return result;
  };
  return tool;
}

}  // namespace

std::vector<Tool> counter_tools() {
  return {
      table_tool("cpu_load", "Load per core",
                 "As mpstat, in percent: the busiest CPUs over the selection, and the busiest single seconds "
                 "of any CPU. Null is unknown.",
                 {{"cpus", "cpu"}, {"busiest_seconds", "cpu", "", true}}),
      table_tool("host_load", "Load of the host",
                 "As vmstat: runnable and blocked tasks, switches and pressure, with the count of dying "
                 "memory cgroups.",
                 {{"host", "host"}}),
      table_tool("thread_affinity", "Thread affinity",
                 "The CPUs on which busy threads may run, and their scheduling policy.",
                 {{"threads", "threads"}}),
      table_tool("starvation", "Starvation and run-queue latency",
                 "Which threads waited for a CPU, how long and behind whom, and a histogram of the waits; "
                 "these need a recording with --sched. "
                 "Also the CPUs whose queues had most waiting, in percent of the time.",
                 {{"threads", "sched"}, {"latency", "latency"}, {"cpus", "cpu", "wait"}}, Capture::scheduler),
      table_tool("interrupts", "Interrupts and softirqs",
                 "The interrupt lines and softirqs that fired most, on each CPU and a second, with their "
                 "affinity; with --irq, how long their handlers took.",
                 {{"interrupts", "interrupts"}, {"softirqs", "softirqs"}, {"handlers", "handlers"}},
                 Capture::interrupts),
      table_tool("cgroups", "Cgroup quota and throttling",
                 "The most throttled and the busiest cgroups, with usage and quota in percent of one CPU, "
                 "and cpusets; and the busiest pods and namespaces.",
                 {{"throttled", "cgroups", "throttled"},
                  {"busiest", "cgroups"},
                  {"pods", "pods"},
                  {"namespaces", "namespaces"}}),
      table_tool("numa", "NUMA placement",
                 "Each node's allocations that hit and missed, and where busy processes have their memory. "
                 "explain says which threads run far from it.",
                 {{"nodes", "numa"}, {"processes", "processes"}}),
      table_tool("frequency", "Frequency and C-states", "Each CPU's clock, governor and time in C-states.",
                 {{"cpus", "frequency"}}),
      table_tool(
          "hardware_counters", "Hardware counters",
          "The events of --count on each CPU, with instructions per cycle, and cache occupancy from resctrl.",
          {{"counts", "counts"}, {"cache", "cache"}}, Capture::hardware),
      table_tool("steal", "Steal",
                 "The vCPUs and the single seconds with most steal, in percent. Steal is evidence and no "
                 "verdict: little of it does not prove a dedicated CPU.",
                 {{"cpus", "cpu", "steal"}, {"worst_seconds", "cpu", "steal", true}}),
      table_tool("disk_latency", "Disk latency",
                 "As iostat: each disk's requests, their latency and its queue; with --block, single "
                 "requests; and who writes to which files.",
                 {{"disks", "disks"}, {"requests", "requests"}, {"writers", "processes"}}, Capture::disks),
      table_tool("kernel_log", "Kernel log",
                 "The latest kernel log lines and user's marks of the selection. Level 0 is the gravest.",
                 {{"lines", "marks"}}),
  };
}

}  // namespace corescope
