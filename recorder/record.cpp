#include "recorder/record.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <malloc.h>

#include <csignal>

#include "formats/segment/segment_name.h"
#include "formats/segment/segment_reader.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "recorder/control/command_process.h"
#include "recorder/control/event_loop.h"
#include "recorder/control/live_capture.h"
#include "recorder/control/own_process.h"
#include "recorder/control/side_capture.h"
#include "recorder/errands/running_processes.h"
#include "recorder/host/host_facts.h"
#include "recorder/host/live_machine.h"
#include "recorder/host/permissions.h"
#include "recorder/host/pid_namespace.h"
#include "recorder/host/proc_files.h"
#include "recorder/pipeline/naming_thread.h"
#include "recorder/storage/folder_writer.h"

namespace corescope {
namespace {

constexpr Nanos kSupervisionInterval = 490ms;
/// What the last samples get for their names, and the command for its exit, when the user is waiting.
constexpr Nanos kNamingPatience = 300ms;
constexpr Nanos kCommandPatience = 5s;

uint64_t memory_of(const RecordOptions& options) {
  return options.max_memory.value_or(default_memory(OnlineCpus({}).read().size()));
}

/// Reading files has an allowance of its own, so that it never costs other processes their stacks.
double cores_for_errands(const RecordOptions& options) {
  // Enough for several large programs that are new each second.
  constexpr double kLeastCores = 0.1;
  const auto cpus = static_cast<double>(OnlineCpus({}).read().size());
  return options.max_overhead_percent == 0 ? 0
                                           : std::max(kLeastCores, options.max_overhead_percent / 100 * cpus);
}

void check_cpus(std::string_view flag, std::span<const CpuId> cpus, const HostPaths& paths) {
  const std::vector<CpuId> present = present_cpus(paths);
  const std::vector<CpuId> online = OnlineCpus(paths).read();
  for (const CpuId cpu : cpus) {
    if (!std::ranges::binary_search(present, cpu)) {
      throw Error("this machine has no CPU {}; give {} some of {}", index_of(cpu), flag,
                  format_cpu_list(online));
    }
  }
  if (!cpus.empty() && std::ranges::find_first_of(cpus, online) == cpus.end()) {
    throw Error("CPU {} is offline; give {} some of {}", format_cpu_list(cpus), flag,
                format_cpu_list(online));
  }
}

void check_folder(const std::string& folder) {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(kSegmentExtension); });
  const auto has_wall_clock = [&folder](const std::string& name) {
    try {
      return SegmentReader(folder + "/" + name, [](const Damage&) {}).header().has_wall_clock;
    } catch (const Error&) {
      return true;
    }
  };
  // Such segments are named after the first days of 1970.
  if (!names.empty() && !has_wall_clock(std::ranges::min(names))) {
    throw Error(
        "{} holds imported files with no wall clock, which cannot share a timeline; give -o another folder",
        folder);
  }
}

void check_pids(std::span<const Pid> pids, const HostPaths& paths) {
  if (!pids.empty() && !proc_has_our_pids())
    throw Error(
        "-p needs /proc, which belongs to another pid namespace; `mount -t proc proc /proc` mends that");
  for (const Pid pid : pids) {
    const std::string status = read_value(fmt::format("{}/{}/status", paths.proc, pid));
    if (!is_alive(paths, pid))
      throw Error("there is no process {}; give -p the number of a running one", pid);
    if (const auto group = parse_number<Pid>(field_of(status, "Tgid")); group && *group != pid) {
      throw Error("{} is a thread of process {}; give -p that, and select the thread later with --tid", pid,
                  *group);
    }
  }
}

SamplerOptions sampler_options(const RecordOptions& options, const std::optional<CommandProcess>& command,
                               const HostPaths& paths) {
  SamplerOptions result{encode_events(options.events),   options.plan,    options.cpus, {}, false,
                        ring_memory(memory_of(options)), options.uses_bpf};
  for (const EventEncoding& event : result.events) {
    // The kernel would lengthen a shorter period without a word, and every weight would be wrong.
    constexpr uint64_t kShortestClockPeriod = 10'000;
    if (event.is_clock && options.plan.count != 0 && options.plan.count < kShortestClockPeriod) {
      throw UsageError(
          "-c counts nanoseconds for {}, which fires at most every 10 µs; give at least 10000, or use -F",
          event.name);
    }
  }
  if (options.whole_machine) return result;
  if (!options.pids.empty()) {
    for (const Pid pid : process_tree(paths, options.pids)) {
      std::ranges::copy(list_threads(paths, pid), std::back_inserter(result.threads));
    }
    if (result.threads.empty())
      throw Error("process {} has exited; give -p a running one", options.pids.front());
  } else if (command) {
    result.threads = {command->pid()};
    result.start_on_exec = true;
  }
  return result;
}

void learn_host(const RecordOptions& options, const Sampler& sampler, ErrandThreads& errands,
                Symbolizer& symbolizer, const WarningSink& warn) {
  const HostPaths paths;
  if (sampler.samples_kernel() && !symbolizer.has_kernel_names()) {
    warn(
        "kernel frames will have no names, and softirqs will count as idle or kernel time: /proc/kallsyms "
        "hides its addresses; `corescope doctor` says how to mend that");
  }
  if (sampler.whole_machine() && is_in_pid_namespace(paths)) {
    warn(
        "the host's processes will have no pid, name or user stack, since the recorder is in a pid "
        "namespace; "
        "`corescope doctor` says how to mend that");
  }
  if (!proc_has_our_pids()) {
    warn(
        "running processes will have no names, since /proc belongs to another pid namespace; "
        "`mount -t proc proc /proc` mends that");
  }
  if (!sampler.whole_machine() && options.pids.empty()) return;
  const size_t unreadable = add_running_processes(
      sampler.whole_machine() ? list_processes(paths) : process_tree(paths, options.pids), errands,
      symbolizer);
  meet_runtimes(errands, symbolizer);
  if (unreadable != 0) {
    warn(fmt::format("no user stacks for {} of the running processes, whose memory maps we may not read; {}",
                     unreadable,
                     read_permissions(paths).has(CAP_SYS_PTRACE) ? "a sandbox or security module forbids it"
                                                                 : "run with sudo, or grant CAP_SYS_PTRACE"));
  }
}

std::map<std::string, std::string> facts_of(const RecordOptions& options, const Sampler& sampler,
                                            const Symbolizer& symbolizer, const HostPaths& paths) {
  auto facts = read_host_facts(paths);
  facts.insert(options.facts.begin(), options.facts.end());
  facts["writer"] = "corescope " CORESCOPE_VERSION;
  // Only the command's name: its arguments may hold secrets.
  facts["scope"] = sampler.whole_machine() ? "machine"
                   : options.pids.empty()  ? "command " + options.command.front()
                                           : fmt::format("pid {}", fmt::join(options.pids, ","));
  if (!sampler.samples_kernel()) {
    facts["missing"] = "kernel samples";
  } else if (!symbolizer.has_kernel_names()) {
    facts["missing"] = "kernel names";
  }
  return facts;
}

/// Null if waits are not recorded. `status` becomes "on", "off", or why they cannot be.
std::unique_ptr<WaitProgram> load_waits(const RecordOptions& options, const Sampler& sampler,
                                        const std::optional<CommandProcess>& command, std::string& status) {
  status = options.records_waits ? "on" : "off";
  if (!options.records_waits) return nullptr;
  if (!sampler.bpf()) {
    status = sampler.bpf_status() == "off" ? "they need BPF, which --bpf off and --unwind fp leave out"
                                           : "they need BPF: " + sampler.bpf_status();
    return nullptr;
  }
  WaitProgram::Scope scope{.cpus = options.cpus, .cpu_count = sampler.sampled_cpus().size()};
  if (!sampler.whole_machine()) {
    scope.is_command = options.pids.empty();
    scope.processes = scope.is_command ? std::vector{command->pid()} : options.pids;
  }
  try {
    return std::make_unique<WaitProgram>(sampler.bpf(), std::move(scope));
  } catch (const Error& error) {
    status = error.what();
    return nullptr;
  }
}

/// What the draining thread hands its work to.
struct Downstream {
  BatchQueue& queue;
  const NamingThread& naming;
  std::shared_ptr<SideInbox> inbox;
  const MemoryBudget& budget;
};

/// Samples until it is time to stop.
RecordResult capture(const RecordOptions& options, Sampler& sampler, WaitProgram* waits,
                     std::optional<CommandProcess>& command, EventLoop& loop, const Downstream& out,
                     std::map<std::string, std::string> facts, const RecordListener& listener) {
  SideCapture side(options, out.budget, out.inbox, facts, listener.warn);
  std::optional<LiveCapture> live;
  EventRings& rings = sampler.rings();
  const auto watch = [&](CpuId cpu) {
    loop.watch_ring(cpu, rings.ring_descriptor(cpu), [&, cpu] { live->drain_if_crowded(cpu); });
  };
  favour_this_thread();
  live.emplace(sampler, waits, out.queue, out.naming, options, out.budget.queue, std::move(facts),
               listener.warn, watch);
  for (const CpuId cpu : rings.open_cpus()) {
    watch(cpu);
    // The wake-ups from before it was watched are gone.
    live->drain_if_crowded(cpu);
  }
  if (const std::shared_ptr<CaptureProgram>& bpf = sampler.bpf()) {
    loop.watch_wakeups(bpf->wakeup_descriptor(), [&] {
      if (bpf->take_wakeup()) loop.hasten(0ns);
    });
  }
  if (command) command->start();
  // Early mappings may have left the first batch no room for samples.
  live->drain();
  listener.started(format_cpu_list(sampler.sampled_cpus()));

  RecordResult result{.was_interrupted = true};
  const MonoTime deadline = live->start_time() + options.duration.value_or(kMaxTime);
  const auto interval = [&] {
    return std::min({live->drain_interval(), options.rotation.length, deadline - sample_clock_now()});
  };
  MonoTime supervised_at = live->start_time();
  loop.run(interval(), [&] {
    const MonoTime now = sample_clock_now();
    const auto running = [](Pid pid) { return is_alive({}, pid); };
    const bool supervising = now - supervised_at >= kSupervisionInterval;
    if (now >= deadline || (command && command->has_exited()) ||
        (supervising && !options.pids.empty() && std::ranges::none_of(options.pids, running))) {
      result.was_interrupted = false;
      loop.stop();
      return Nanos(1s);
    }
    live->drain();
    if (supervising) {
      supervised_at = now;
      live->supervise();
      side.supervise();
    }
    return interval();
  });
  // First, so that the last block takes the last readings.
  result.tracing = side.finish();
  live->stop();
  result.length = sample_clock_now() - live->start_time();
  return result;
}

MemoryBudget budget_for(const RecordOptions& options, Sampler& sampler, const WaitProgram* waits = nullptr) {
  const size_t for_waits = waits != nullptr ? waits->memory(sampler.rings().open_cpus().size()) : 0;
  return divide_memory(memory_of(options), sampler.memory() + for_waits, options.tracing.any());
}

RecordResult run_pipeline(const RecordOptions& options, std::optional<CommandProcess>& command,
                          EventLoop& loop, Sampler& sampler, SegmentStore& writer,
                          const RecordListener& listener) {
  std::string waits_status;
  const std::unique_ptr<WaitProgram> waits = load_waits(options, sampler, command, waits_status);
  const MemoryBudget budget = budget_for(options, sampler, waits.get());
  const auto machine = std::make_shared<LiveMachine>(HostPaths{}, budget.snapshots, sampler.bpf().get());
  BatchQueue queue;
  ErrandThreads errands(machine, cores_for_errands(options), [&queue] { queue.wake(); });
  Symbolizer symbolizer(*machine, errands, budget.symbolizer);
  learn_host(options, sampler, errands, symbolizer, listener.warn);
  auto facts = facts_of(options, sampler, symbolizer, {});
  facts["waits"] = waits_status;
  // Hands back the megabytes that reading kallsyms took.
  ::malloc_trim(0);

  const auto inbox = std::make_shared<SideInbox>(budget.side_records);
  RotationPolicy rotation = options.rotation;
  rotation.dictionary_bytes = budget.dictionary;
  std::optional<WaitStream> wait_stream;
  if (waits) {
    wait_stream.emplace(*waits, symbolizer, errands, budget.waiting_samples / 2, options.cpus,
                        command ? std::optional(command->pid()) : std::nullopt);
  }
  WorkloadFinder workloads(errands);
  SegmentStream stream(symbolizer, writer, rotation, inbox, budget.waiting_samples,
                       wait_stream ? &*wait_stream : nullptr, &workloads);
  NamingThread naming(
      queue, errands, stream, [&loop] { loop.stop(); }, [&loop](Nanos delay) { loop.hasten(delay); });
  RecordResult result = capture(options, sampler, waits.get(), command, loop, {queue, naming, inbox, budget},
                                std::move(facts), listener);
  naming.finish(result.was_interrupted ? kNamingPatience : kErrandDeadline);
  result.counts = stream.counts();
  return result;
}

RecordResult record_into_folder(const RecordOptions& options, std::optional<CommandProcess>& command,
                                const RecordListener& listener) {
  EventLoop loop(/*takes_signals=*/true);
  Sampler sampler(sampler_options(options, command, {}), {}, listener.warn);
  FolderWriter writer(options.folder, options.retention, listener.warn,
                      budget_for(options, sampler).unwritten, listener.finished_segment);
  RecordResult result = run_pipeline(options, command, loop, sampler, writer, listener);
  result.unwritten_bytes = writer.finish();
  return result;
}

RecordResult record_with_command(const RecordOptions& options, std::optional<CommandProcess>& command,
                                 const RecordListener& listener) {
  RecordResult result;
  try {
    result = record_into_folder(options, command, listener);
  } catch (const std::exception& error) {
    // Whoever started us expects the command to be over when we are.
    if (command->is_running()) {
      listener.warn(
          fmt::format("recording has failed, and the command runs on without it: {}", error.what()));
      command->wait_for(kMaxTime);
    }
    throw;
  }
  auto status = command->finish(kCommandPatience);
  if (!status) {
    listener.warn(fmt::format("the command, process {}, still runs after SIGTERM; {}", command->pid(),
                              result.was_interrupted ? "leaving it" : "waiting for it"));
    if (!result.was_interrupted) status = command->finish(kMaxTime);
  }
  result.command_status = status.value_or(128 + SIGTERM);
  return result;
}

}  // namespace

RecordResult record(const RecordOptions& options, const RecordListener& listener) {
  check_cpus("-C", options.cpus, {});
  check_cpus("--sched", options.tracing.scheduler, {});
  check_cpus("--irq", options.tracing.interrupts, {});
  std::ranges::for_each(options.counted_events, encode_event);
  check_pids(options.pids, {});
  check_folder(options.folder);
  check_stop_conditions(options.stop_conditions, {});
  std::optional<CommandProcess> command;
  if (!options.command.empty()) command.emplace(options.command);
  prepare_own_process(options.run_on);
  return_freed_memory_promptly();
  return command ? record_with_command(options, command, listener)
                 : record_into_folder(options, command, listener);
}

RecordResult record_into(SegmentStore& store, const RecordOptions& options, const RecordListener& listener,
                         const std::stop_token& stop) {
  prepare_own_process({});
  std::optional<CommandProcess> none;
  EventLoop loop(/*takes_signals=*/false);
  const std::stop_callback end(stop, [&loop] { loop.stop(); });
  Sampler sampler(sampler_options(options, none, {}), {}, listener.warn);
  return run_pipeline(options, none, loop, sampler, store, listener);
}

}  // namespace corescope
