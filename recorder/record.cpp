#include "recorder/record.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <malloc.h>

#include "formats/segment/segment_name.h"
#include "formats/segment/segment_reader.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "recorder/control/command_process.h"
#include "recorder/control/event_loop.h"
#include "recorder/control/live_capture.h"
#include "recorder/control/own_process.h"
#include "recorder/control/side_capture.h"
#include "recorder/host/host_facts.h"
#include "recorder/host/live_machine.h"
#include "recorder/host/permissions.h"
#include "recorder/host/proc_files.h"
#include "recorder/pipeline/naming_thread.h"
#include "recorder/storage/folder_writer.h"

namespace corescope {
namespace {

constexpr Nanos kSupervisionInterval = 490ms;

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

bool is_running(Pid pid, const HostPaths& paths) {
  const std::string stat = read_value(fmt::format("{}/{}/stat", paths.proc, pid));
  // A main thread that has exited before the others is a zombie too.
  return !stat.empty() && (stat_field(stat, 3) != "Z" || stat_field(stat, 20) != "1");
}

void check_pids(std::span<const Pid> pids, const HostPaths& paths) {
  for (const Pid pid : pids) {
    const std::string status = read_value(fmt::format("{}/{}/status", paths.proc, pid));
    if (!is_running(pid, paths))
      throw Error("there is no process {}; give -p the number of a running one", pid);
    if (const auto group = parse_number<Pid>(field_of(status, "Tgid")); group && *group != pid) {
      throw Error("{} is a thread of process {}; give -p that, and select the thread later with --tid", pid,
                  *group);
    }
  }
}

SamplerOptions sampler_options(const RecordOptions& options, const std::optional<CommandProcess>& command,
                               const HostPaths& paths) {
  SamplerOptions result{{}, options.plan, options.cpus, {}, false};
  for (const std::string& name : options.events) {
    // The kernel would lengthen a shorter period without a word, and every weight would be wrong.
    constexpr uint64_t kShortestClockPeriod = 10'000;
    if (result.events.emplace_back(encode_event(name)).is_clock && options.plan.count != 0 &&
        options.plan.count < kShortestClockPeriod) {
      throw UsageError(
          "-c counts nanoseconds for {}, which fires at most every 10 µs; give at least 10000, or use -F",
          name);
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

/// Call once mappings are being reported, so that none falls between the snapshot and the reports.
void add_running_processes(const RecordOptions& options, const Sampler& sampler, Symbolizer& symbolizer,
                           const HostPaths& paths, const WarningSink& warn) {
  if (!sampler.whole_machine() && options.pids.empty()) return;
  size_t unreadable = 0;
  for (const Pid pid : sampler.whole_machine() ? list_processes(paths) : process_tree(paths, options.pids)) {
    const auto process = read_process(paths, pid);
    if (!process) continue;
    symbolizer.add_running(*process);
    constexpr Pid kKernelThreadParent = 2;
    if (process->mappings.empty() && pid != kKernelThreadParent && process->parent != kKernelThreadParent &&
        !read_file(fmt::format("{}/{}/maps", paths.proc, pid)) && errno == EACCES) {
      ++unreadable;
    }
  }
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

/// Samples into `queue` until it is time to stop.
RecordResult capture(const RecordOptions& options, Sampler& sampler, std::optional<CommandProcess>& command,
                     EventLoop& loop, BatchQueue& queue, const std::shared_ptr<SideInbox>& inbox,
                     std::map<std::string, std::string> facts, const RecordListener& listener) {
  SideCapture side(options, inbox, facts, listener.warn);
  std::optional<LiveCapture> live;
  const auto watch = [&](CpuId cpu) {
    // The timer keeps up with the expected rate. This is for bursts.
    loop.watch_ring(cpu, sampler.ring_descriptor(cpu), [&, cpu] {
      if (sampler.ring(cpu)->unread() > sampler.ring(cpu)->capacity() * 3 / 8) live->drain();
    });
  };
  favour_this_thread();
  live.emplace(sampler, queue, options, std::move(facts), listener.warn, watch);
  std::vector<CpuId> cpus = sampler.open_cpus();
  std::ranges::for_each(cpus, watch);
  if (command) command->start();
  std::erase_if(cpus, [&](CpuId cpu) { return !sampler.samples(cpu); });
  listener.started(format_cpu_list(cpus));

  const MonoTime deadline = live->start_time() + options.duration.value_or(kMaxTime);
  const auto interval = [&] {
    return std::min({sampler.drain_interval(), options.rotation.length, deadline - sample_clock_now()});
  };
  MonoTime supervised_at = live->start_time();
  loop.run(interval(), [&] {
    const MonoTime now = sample_clock_now();
    const auto running = [](Pid pid) { return is_running(pid, {}); };
    const bool supervising = now - supervised_at >= kSupervisionInterval;
    if (now >= deadline || (command && command->has_exited()) ||
        (supervising && !options.pids.empty() && std::ranges::none_of(options.pids, running))) {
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
  RecordResult result;
  // First, so that the last block takes the last readings.
  result.tracing = side.finish();
  live->stop();
  result.length = sample_clock_now() - live->start_time();
  return result;
}

RecordResult run_pipeline(const RecordOptions& options, std::optional<CommandProcess>& command,
                          EventLoop& loop, Sampler& sampler, SegmentStore& writer,
                          const RecordListener& listener) {
  const HostPaths paths;
  LiveMachine machine(paths);
  Symbolizer symbolizer(machine);
  if (sampler.samples_kernel() && !symbolizer.has_kernel_names()) {
    listener.warn(
        "kernel frames will have no names, and softirqs will count as idle or kernel time: /proc/kallsyms "
        "hides its addresses; `corescope doctor` says how to mend that");
  }
  add_running_processes(options, sampler, symbolizer, paths, listener.warn);
  auto facts = facts_of(options, sampler, symbolizer, paths);
  // Hands back the megabytes that reading kallsyms took.
  ::malloc_trim(0);

  BatchQueue queue;
  const auto inbox = std::make_shared<SideInbox>();
  SegmentStream stream(symbolizer, writer, options.rotation, inbox);
  NamingThread naming(queue, stream, [&loop] { loop.stop(); });
  RecordResult result = capture(options, sampler, command, loop, queue, inbox, std::move(facts), listener);
  naming.finish();
  result.counts = stream.counts();
  return result;
}

RecordResult record_into_folder(const RecordOptions& options, std::optional<CommandProcess>& command,
                                const RecordListener& listener) {
  EventLoop loop(/*takes_signals=*/true);
  Sampler sampler(sampler_options(options, command, {}), {}, listener.warn);
  FolderWriter writer(options.folder, options.retention, listener.warn);
  RecordResult result = run_pipeline(options, command, loop, sampler, writer, listener);
  result.unwritten_bytes = writer.finish();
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
  RecordResult result = record_into_folder(options, command, listener);
  if (command) result.command_status = command->finish();
  return result;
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
