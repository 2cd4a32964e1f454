#include "recorder/record.h"

#include <filesystem>

#include "cli/command.h"
#include "cli/follower/follower_process.h"
#include "cli/follower/hook_runner.h"
#include "cli/option_values.h"
#include "fleet/rows/labels.h"
#include "formats/text/console.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "recorder/host/host_facts.h"
#include "symbolizer/processors/architecture.h"

namespace corescope {
namespace {

struct RecordArguments {
  OptionText folder, frequency, count, sched, irq, cpus, duration, unwind, bpf, waits, stack_size, segment,
      max_size, max_age, min_free, max_overhead, max_memory, max_load, max_pressure, run_on, call_graph_mode;
  OptionText keep_spikes, metrics, hook, hook_timeout, hook_every, hook_burst;
  std::vector<std::string> events, counts, costly_files, pids, labels, command;
  bool block = false;
  bool no_counters = false;
  bool all = false;
  bool quiet = false;
  bool call_graph = false;
};

/// The items of all lists, without repeats.
std::vector<std::string> listed_items(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (std::string_view rest : lists) {
    do {
      const std::string item(trimmed(take_until(rest, ',')));
      if (std::ranges::find(items, item) == items.end()) items.push_back(item);
    } while (!rest.empty());
  }
  return items;
}

/// perf's spelling of --unwind and --stack-size.
void apply_call_graph(RecordArguments& arguments) {
  if (!arguments.call_graph_mode) return;
  std::string_view rest = *arguments.call_graph_mode;
  const bool copies =
      choice_option("--call-graph", std::string(take_until(rest, ',')), {"dwarf", "fp"}) == "dwarf";
  arguments.unwind = arguments.unwind.value_or(copies ? "auto" : "fp");
  if (copies && !rest.empty()) arguments.stack_size = arguments.stack_size.value_or(std::string(rest));
}

/// A number is perf's sampling period, and anything else an event to count.
bool is_period(const std::string& item) {
  return item.empty() || item.starts_with('-') || parse_number<double>(item);
}

SamplingPlan sampling_plan(RecordArguments arguments) {
  for (const std::string& item : listed_items(arguments.counts)) {
    if (is_period(item)) arguments.count = item;
  }
  apply_call_graph(arguments);
  if (arguments.frequency && arguments.count) throw UsageError("-F and -c both set the rate; keep one");
  // The kernel's clock events fire at most every 10 µs, and a record's size has 16 bits.
  constexpr double kHighestFrequency = 100'000;
  constexpr uint64_t kLargestStackBytes = 63 << 10;
  SamplingPlan plan;
  plan.frequency = number_option("-F", arguments.frequency, 1, kHighestFrequency).value_or(kDefaultFrequency);
  plan.count = static_cast<uint64_t>(number_option("-c", arguments.count, 1, 1e12).value_or(0));
  // The rate is then unknown, and this only sizes the rings.
  if (plan.count != 0) plan.frequency = 1000;
  const uint64_t stack_bytes =
      size_option("--stack-size", arguments.stack_size, 1 << 10).value_or(kDefaultStackBytes);
  if (stack_bytes > kLargestStackBytes)
    throw UsageError("--stack-size is more than a perf record can hold; give at most 63K");
  const bool copies =
      choice_option("--unwind", arguments.unwind, {"auto", "fp"}) != "fp" && own_architecture() != nullptr;
  plan.stack_bytes = copies ? static_cast<uint32_t>(stack_bytes / 8 * 8) : 0;
  plan.copies_deep_stacks = !arguments.stack_size;
  return plan;
}

RecordOptions record_options(const RecordArguments& arguments) {
  RecordOptions options;
  options.folder = folder_option("-o", arguments.folder);
  if (!arguments.events.empty()) options.events = listed_items(arguments.events);
  options.plan = sampling_plan(arguments);
  options.uses_bpf = choice_option("--bpf", arguments.bpf, {"auto", "off"}) != "off";
  options.records_waits = choice_option("--waits", arguments.waits, {"auto", "off"}) != "off";
  options.cpus = cpu_list_option("-C", arguments.cpus);
  for (const std::string& pid : listed_items(arguments.pids)) {
    const auto number = parse_number<Pid>(pid);
    if (!number || *number <= 0)
      throw UsageError("-p cannot be '{}'; give process numbers, such as 1234,1240", pid);
    options.pids.push_back(*number);
  }
  options.command = arguments.command;
  for (const std::string& label : parse_labels(arguments.labels, "--label"))
    options.facts[fmt::format("{}{}", kLabelFact, key_of_label(label))] = value_of_label(label);
  options.whole_machine = arguments.all;
  options.duration = duration_option("-d", arguments.duration, 10ms);
  options.retention.max_size =
      size_option("--max-size", arguments.max_size, 4 << 10).value_or(options.retention.max_size);
  options.retention.max_age = duration_option("--max-age", arguments.max_age, 1s);
  options.retention.min_free = size_option("--min-free", arguments.min_free, 0);
  // The rest must hold the segment that is being written, which is up to an eighth, and the one before it.
  constexpr double kMostKeptPercent = 75;
  if (const auto percent = number_option("--keep-spikes", arguments.keep_spikes, 0, kMostKeptPercent))
    options.retention.kept_share = *percent / 100;
  // Only whole segments are deleted, so each must be a small part of what is kept.
  options.rotation.length =
      duration_option("--segment", arguments.segment, 10ms)
          .value_or(std::clamp<Nanos>(options.retention.max_age.value_or(kDefaultMaxAge) / 4, 1s, 5min));
  options.rotation.bytes = std::min(options.rotation.bytes, options.retention.max_size / 8);
  options.max_overhead_percent = arguments.max_overhead == "off"
                                     ? 0
                                     : number_option("--max-overhead", arguments.max_overhead, 0, 100)
                                           .value_or(options.max_overhead_percent);
  options.max_memory = size_option("--max-memory", arguments.max_memory, kLeastMemory);
  options.stop_conditions = {number_option("--max-load", arguments.max_load, 0, 1e6),
                             number_option("--max-pressure", arguments.max_pressure, 0, 100)};
  options.run_on = cpu_list_option("--run-on", arguments.run_on);
  options.reads_counters = !arguments.no_counters;
  options.counted_events = listed_items(arguments.counts);
  std::erase_if(options.counted_events, is_period);
  if (arguments.no_counters && !options.counted_events.empty())
    throw UsageError("--count EVENTS is a counter, and --no-counters forbids those; keep one");
  for (const std::string& file : listed_items(arguments.costly_files)) {
    const bool is_map = choice_option("--also-read", file, {"numa_maps", "scaling_cur_freq"}) == "numa_maps";
    (is_map ? options.costly_files.numa_maps : options.costly_files.scaling_cur_freq) = true;
  }
  if (arguments.no_counters && !arguments.costly_files.empty())
    throw UsageError("--also-read reads counters, and --no-counters forbids those; keep one");
  const auto traced = [](std::string_view flag, const OptionText& cpus) {
    return cpus == "all" ? OnlineCpus({}).read() : cpu_list_option(flag, cpus);
  };
  options.tracing = {traced("--sched", arguments.sched), traced("--irq", arguments.irq), arguments.block};
  return options;
}

std::optional<HookOptions> hook_options(const RecordArguments& arguments) {
  if (!arguments.hook) {
    if (arguments.hook_timeout || arguments.hook_every || arguments.hook_burst)
      throw UsageError(
          "--on-spike-timeout, --on-spike-every and --on-spike-burst limit a hook; give --on-spike too");
    return std::nullopt;
  }
  // Longer times are as good as endless, and their sums would overflow.
  constexpr Nanos kLongest = 365 * 24h;
  HookOptions hook;
  hook.timeout = std::min(
      kLongest, duration_option("--on-spike-timeout", arguments.hook_timeout, 100ms).value_or(hook.timeout));
  hook.interval = std::min(
      kLongest, duration_option("--on-spike-every", arguments.hook_every, 1s).value_or(hook.interval));
  if (const auto burst = number_option("--on-spike-burst", arguments.hook_burst, 1, 100))
    hook.burst = static_cast<size_t>(*burst);
  hook.program = find_hook_program(*arguments.hook);
  return hook;
}

FollowerOptions follower_options(const RecordArguments& arguments, const RecordOptions& options) {
  FollowerOptions follower{std::filesystem::absolute(options.folder), options.run_on,
                           options.retention.kept_share > 0};
  while (follower.folder.size() > 1 && follower.folder.ends_with('/')) follower.folder.pop_back();
  if (arguments.metrics) {
    // Nobody should have to guess who can reach it.
    if (arguments.metrics->find(':') == std::string::npos)
      throw UsageError("--metrics cannot be '{}'; give an address and a port, such as 127.0.0.1:9464",
                       *arguments.metrics);
    follower.metrics = ListenAddress::parse("--metrics", *arguments.metrics);
  }
  follower.hook = hook_options(arguments);
  return follower;
}

void report_result(const RecordResult& result, const RecordOptions& options, bool quiet) {
  const StreamCounts& counts = result.counts;
  if (counts.lost != 0 || counts.uncounted_losses) {
    print_warning(fmt::format(
        "{} lost; `corescope info` says when and why",
        counts.lost == 0 ? "some samples were"
                         : (counts.uncounted_losses ? "at least " : "") + counted(counts.lost, "sample")));
  }
  const auto degraded = [&counts](DegradationCause cause) { return counts.degraded[index_of(cause)]; };
  if (const uint64_t stacks = degraded(DegradationCause::stacks_shed); stacks != 0)
    print_warning(counted(stacks, "user stack") + " given up: the recorder fell behind, or a CPU stalled");
  for (const auto& [cause, why] :
       {std::pair{DegradationCause::late, "a file or process did not answer in time"},
        {DegradationCause::memory,
         "they did not fit in --max-memory, or code was mapped too fast to follow"}}) {
    if (degraded(cause) != 0)
      print_warning(fmt::format(
          "names or frames are missing from {}: {}; `corescope stat {} --show marks` names any files",
          counted(degraded(cause), "sample"), why, options.folder));
  }
  if (result.unwritten_bytes != 0) {
    throw Error("the last {} of the recording could not be written to {}; mend the cause that was warned of",
                format_size(result.unwritten_bytes), options.folder);
  }
  if (result.tracing && result.tracing->losses != 0)
    print_warning("some traced events were lost; trace fewer CPUs");
  if (quiet) return;
  if (const auto& cost = result.tracing) {
    print_notice(
        fmt::format("tracing {} took the recorder {} of CPU ({:.2f}% of a core), apart from the kernel's "
                    "time in the traced tasks",
                    counted(cost->events, "event"), format_duration(cost->cpu_time),
                    100 * ratio(cost->cpu_time, result.length)));
  }
  print_notice(fmt::format("recorded {}{} in {}: {} in {}", counted(counts.samples, "sample"),
                           counts.waits == 0 ? "" : " and " + counted(counts.waits, "wait"),
                           format_duration(result.length), format_size(counts.bytes), options.folder));
}

int run_record(const RecordArguments& arguments) {
  const RecordOptions options = record_options(arguments);
  const bool ends_by_itself = options.duration || !options.command.empty();
  FollowerProcess follower(follower_options(arguments, options));
  const auto announce = [&](const std::string& cpus) {
    follower.watch();
    if (arguments.quiet) return;
    print_notice(fmt::format("recording on CPUs {} into {}{}", cpus, options.folder,
                             ends_by_itself ? "" : "; Ctrl-C stops"));
    if (!follower.metrics_url().empty()) print_notice("metrics are at " + follower.metrics_url());
  };
  const RecordResult result = record(
      options, {print_warning, announce, [&](uint64_t sequence) { follower.tell_finished(sequence); }});
  report_result(result, options, arguments.quiet);
  return result.command_status;
}

}  // namespace

Command record_command() {
  const auto given = std::make_shared<RecordArguments>();
  const std::string beside = "Beside samples";
  const std::string storage = "Storage";
  const std::string limits = "Limits";
  const std::string alerts = "Alerts";
  return {
      "record",
      "Sample the whole machine, some processes or a command into a folder",
      {
          {"-o,--output", "DIR", "The recording's folder; an existing recording is added to", &given->folder,
           true},
          {"-F,--freq", "HZ", "Samples a second on each CPU (default 99)", &given->frequency},
          {"-c,--count", "N|EVENTS",
           "With a number, sample every N events instead; with libpfm4 events, count them on each CPU",
           &given->counts},
          {"-e,--event", "EVENT", "A libpfm4 event (default cpu-clock); may be repeated", &given->events},
          {"-C,--cpu", "LIST", "Only these CPUs, such as 3,8-11", &given->cpus},
          {"-p,--pid", "LIST", "Only these processes and their descendants, until they exit", &given->pids},
          {"-a,--all-cpus", "", "The whole machine, even with -p or a command", &given->all},
          {"-d,--duration", "TIME", "Stop after this long, such as 90s", &given->duration},
          {"--unwind", "auto|fp",
           "auto (default) unwinds copies of user stacks; fp only follows frame pointers", &given->unwind},
          {"--stack-size", "SIZE",
           "The most to copy of a user stack, up to 63K (default: all of it with BPF, else 32K)",
           &given->stack_size},
          {"-g", "", "Accepted as perf's; stacks are always recorded", &given->call_graph},
          {"--bpf", "auto|off",
           "auto (default) uses BPF where it may, for Python's frames and for deep stacks", &given->bpf},
          {"--call-graph", "dwarf|fp", "perf's spelling of --unwind", &given->call_graph_mode},
          {"--label", "KEY=VALUE", "Store this label, by which a fleet selects hosts; may be repeated",
           &given->labels},
          {"-q,--quiet", "", "Print only warnings and errors", &given->quiet},
          {"--waits", "auto|off", "auto (default) records why threads wait and who woke them, if it has BPF",
           &given->waits, false, beside},
          {"--sched", "LIST", "Trace switches and wakeups on these CPUs, or all", &given->sched, false,
           beside},
          {"--irq", "LIST", "Time hard and soft interrupts on these CPUs, or all", &given->irq, false,
           beside},
          {"--block", "", "Time each disk request", &given->block, false, beside},
          {"--also-read", "FILES", "Also read numa_maps or scaling_cur_freq where that disturbs the host",
           &given->costly_files, false, beside},
          {"--no-counters", "", "Read neither counters nor the kernel's log", &given->no_counters, false,
           beside},
          {"--segment", "TIME", "Start a new segment file this often (default 5m)", &given->segment, false,
           storage},
          {"--max-size", "SIZE", "Delete the oldest segments beyond this (default 10G)", &given->max_size,
           false, storage},
          {"--max-age", "TIME", "Delete older segments (default 7d, and then only this run's)",
           &given->max_age, false, storage},
          {"--min-free", "SIZE", "Keep this much of the disk free (default 256M, or 5% if less)",
           &given->min_free, false, storage},
          {"--keep-spikes", "PCT",
           "Keep the minutes around notable spikes in this share of --max-size (default 25; 0 is off)",
           &given->keep_spikes, false, storage},
          {"--metrics", "ADDRESS:PORT", "Serve Prometheus's metrics there, such as 127.0.0.1:9464",
           &given->metrics, false, alerts},
          {"--on-spike", "PROGRAM", "Run this for each notable spike, with JSON on its input", &given->hook,
           false, alerts},
          {"--on-spike-timeout", "TIME", "Kill that program after this long (default 30s)",
           &given->hook_timeout, false, alerts},
          {"--on-spike-burst", "N", "Call it at most so many times in quick succession (default 3)",
           &given->hook_burst, false, alerts},
          {"--on-spike-every", "TIME", "After those, call it at most this often (default 1m)",
           &given->hook_every, false, alerts},
          {"--max-overhead", "PCT", "Cheapen sampling past this share of the machine (default 2; 0 is off)",
           &given->max_overhead, false, limits},
          {"--max-memory", "SIZE", "Give up names past this much memory (default 256M, and more past 8 CPUs)",
           &given->max_memory, false, limits},
          {"--max-load", "LOAD", "Pause while the load average is above this", &given->max_load, false,
           limits},
          {"--max-pressure", "PCT", "Pause while CPU, memory or I/O pressure is above this",
           &given->max_pressure, false, limits},
          {"--run-on", "LIST", "Keep the recorder's own threads on these CPUs", &given->run_on, false,
           limits},
          {"COMMAND", "", "After --: run this, record it and its descendants, and return its exit status",
           &given->command},
      },
      [given] { return run_record(*given); }};
}

}  // namespace corescope
