#include "cli/output/run_queue_table.h"

namespace corescope {

Table run_queue_table(const RunQueue& queue) {
  Table table{{{"tid", "TID"},
               {"comm", "thread"},
               {"state", "state"},
               {"priority", "priority"},
               {"switches", "switches"},
               {"cgroup", "cgroup"}},
              {},
              {}};
  const auto number = [](const auto& value) {
    return value ? TableValue(static_cast<int64_t>(*value)) : TableValue();
  };
  for (const QueuedTask& task : queue.tasks) {
    const char* const known = task.is_running == true ? "running" : "waiting";
    table.rows.push_back({int64_t{task.tid}, task.comm, task.is_running ? known : "runnable",
                          number(task.priority), number(task.switches),
                          task.cgroup.empty() ? TableValue() : TableValue(task.cgroup)});
  }
  return table;
}

}  // namespace corescope
