#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/output/results.h"
#include "cli/output/run_queue_table.h"
#include "formats/error.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

struct RunQueueArguments {
  OptionText cpu;
  bool raw = false;
  bool json = false;
};

int run_runqueue(const RunQueueArguments& arguments) {
  const std::vector<CpuId> cpus = cpu_list_option("--cpu", arguments.cpu);
  if (cpus.size() != 1)
    throw UsageError("--cpu cannot be '{}' here; give one CPU", arguments.cpu.value_or(""));
  const RunQueue queue = read_run_queue({}, cpus.front());
  const Table table = run_queue_table(queue);
  if (arguments.json) {
    write_result(json_text({{"cpu", cpus.front()}, {"source", queue.source}, {"tasks", rows_json(table)}}));
    return 0;
  }
  if (arguments.raw && queue.text.empty())
    throw Error(
        "the kernel's own report cannot be read; it needs root and debugfs, as `corescope doctor` says");
  std::string text = fmt::format("{}: {}, from {}\n{}", cpu_label(cpus.front()),
                                 counted(queue.tasks.size(), "runnable task"), queue.source,
                                 queue.tasks.empty() ? "" : table_text(table, {}));
  for (std::string_view rest = queue.text; arguments.raw && !rest.empty();)
    text += printable(take_until(rest, '\n')) + "\n";
  write_result(text);
  return 0;
}

}  // namespace

Command runqueue_command() {
  const auto given = std::make_shared<RunQueueArguments>();
  return {"runqueue",
          "Show who runs and who waits on one CPU now",
          {{"-C,--cpu", "N", "The CPU", &given->cpu, true},
           {"--raw", "", "Add the kernel's whole report of this CPU", &given->raw},
           {"--json", "", "Print JSON", &given->json}},
          [given] { return run_runqueue(*given); }};
}

}  // namespace corescope
