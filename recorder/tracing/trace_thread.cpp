#include "recorder/tracing/trace_thread.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "formats/text/quantities.h"
#include "recorder/control/own_process.h"
#include "recorder/host/host_facts.h"

namespace corescope {
namespace {

/// Has each CPU run us for a moment, so that a task which never leaves its CPU is known from the start.
void visit_cpus(const std::vector<CpuId>& cpus) {
  for (const CpuId cpu : cpus) run_only_on({&cpu, 1});
}

}  // namespace

TraceThread::TraceThread(const TraceOptions& options, SideInbox& inbox,
                         std::map<std::string, std::string>& facts, const WarningSink& warn)
    : inbox_(inbox), rings_({}), stop_(::eventfd(0, EFD_CLOEXEC)) {
  const auto attempt = [&](const std::string& name, const std::string& scope,
                           const std::function<void()>& open) {
    try {
      open();
      facts[name] = scope;
      return true;
    } catch (const Error& error) {
      facts["unavailable " + name] = error.what();
      return false;
    }
  };
  const std::string scheduled = format_cpu_list(options.scheduler);
  if (!scheduled.empty() &&
      !attempt("sched", scheduled, [&] { rings_.add(scheduler_probes({}, options.scheduler)); }) &&
      attempt("sched", scheduled, [&] { rings_.add_switch_records(options.scheduler); })) {
    facts["unavailable wakeups"] = facts.extract("unavailable sched").mapped();
    warn("--sched sees switches but no wakeups, so only preempted threads are seen to wait: " +
         facts["unavailable wakeups"]);
  }
  if (!options.interrupts.empty())
    attempt("irq", format_cpu_list(options.interrupts),
            [&] { rings_.add(interrupt_probes({}, options.interrupts)); });
  if (options.disks) attempt("block", "all", [&] { rings_.add(disk_probes({})); });
  for (const std::string name : {"sched", "irq", "block"}) {
    if (const auto reason = facts.find("unavailable " + name); reason != facts.end())
      warn(fmt::format("--{} records nothing: {}", name, reason->second));
  }
  rings_.enable();
  const std::vector<CpuId> cpus = facts.contains("sched") ? options.scheduler : std::vector<CpuId>();
  thread_ = std::thread([this, builder = IntervalBuilder(cpus, sample_clock_now())] { run(builder); });
  // On its own thread, since a real-time task may never let it run.
  std::thread(visit_cpus, cpus).detach();
}

void TraceThread::run(IntervalBuilder builder) {
  ::pthread_setname_np(::pthread_self(), "corescope-trace");
  favour_this_thread();
  std::vector<pollfd> watched{{stop_.descriptor(), POLLIN, 0}};
  for (const int descriptor : rings_.descriptors()) watched.push_back({descriptor, POLLIN, 0});
  while (watched[0].revents == 0) {
    ::poll(watched.data(), watched.size(), 250);
    const MonoTime now = sample_clock_now();
    for (const TraceEvent& event : rings_.read(now)) {
      builder.add(event);
      ++(std::holds_alternative<TraceLoss>(event.body) ? cost_.losses : cost_.events);
    }
    inbox_.add({{}, {}, builder.take(now)});
  }
  cost_.cpu_time = thread_cpu_time();
}

TraceCost TraceThread::finish() {
  ::eventfd_write(stop_.descriptor(), 1);
  if (thread_.joinable()) thread_.join();
  return cost_;
}

}  // namespace corescope
