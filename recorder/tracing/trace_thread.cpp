#include "recorder/tracing/trace_thread.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <bit>

#include "formats/text/quantities.h"
#include "recorder/control/own_process.h"
#include "recorder/host/pid_namespace.h"

namespace corescope {
namespace {

/// Has each CPU run us for a moment, so that a task which never leaves its CPU is known from now on. On a
/// thread of its own, since a real-time task may never let it run.
void visit_cpus(std::vector<CpuId> cpus) {
  start_detached_thread([cpus = std::move(cpus)] {
    for (const CpuId cpu : cpus) run_only_on({&cpu, 1});
  });
}

EventRings::Options ring_options(size_t memory) {
  constexpr size_t kSmallest = size_t{128} << 10;
  constexpr size_t kLargest = size_t{2} << 20;
  const size_t cpus = std::max<size_t>(OnlineCpus({}).read().size(), 1);
  return {
      {},
      [bytes = std::clamp(std::bit_floor(memory / cpus), kSmallest, kLargest)](CpuId) { return bytes; },
      [](int code, const std::string& name) { throw Error("cannot trace {}: {}", name, errno_text(code)); }};
}

}  // namespace

TraceThread::TraceThread(const TraceOptions& options, const MemoryBudget& budget, SideInbox& inbox,
                         std::map<std::string, std::string>& facts, const WarningSink& warn)
    : inbox_(inbox),
      rings_(ring_options(budget.trace_rings)),
      // A batch is gone before the next is made, and may take half of the last limit.
      drainer_(rings_.decoder(), queue_, sample_clock_now(), {.everything = 2 * budget.trace_records}),
      stop_(::eventfd(0, EFD_CLOEXEC)) {
  open(options, facts, warn);
  cpus_.emplace(rings_, drainer_, [](CpuId) { return false; }, warn);
  start_ = sample_clock_now();
  thread_ = std::thread([this] { run(); });
  visit_cpus(scheduled_);
}

void TraceThread::open(const TraceOptions& options, std::map<std::string, std::string>& facts,
                       const WarningSink& warn) {
  std::vector<EventRings::Group> groups;
  const auto attempt = [&](const std::string& name, const std::string& scope,
                           const std::function<EventRings::Recipe()>& recipe) {
    try {
      groups.push_back(rings_.add(recipe()));
      facts[name] = scope;
      return true;
    } catch (const Error& error) {
      facts["unavailable " + name] = error.what();
      return false;
    }
  };
  if (const std::string listed = format_cpu_list(options.scheduler); !listed.empty()) {
    sees_wakeups_ =
        attempt("sched", listed, [&] { return decoder_.add(scheduler_probes({}, options.scheduler)); });
    if (!sees_wakeups_ &&
        attempt("sched", listed, [&] { return TraceDecoder::switch_records(options.scheduler); })) {
      facts["unavailable wakeups"] = facts.extract("unavailable sched").mapped();
      warn("--sched sees switches but no wakeups, so only preempted threads are seen to wait: " +
           facts["unavailable wakeups"]);
    }
    if (facts.contains("sched")) scheduled_ = options.scheduler;
  }
  if (!options.interrupts.empty())
    attempt("irq", format_cpu_list(options.interrupts),
            [&] { return decoder_.add(interrupt_probes({}, options.interrupts)); });
  if (options.disks) attempt("block", "all", [&] { return decoder_.add(disk_probes({})); });
  for (const std::string name : {"sched", "irq", "block"}) {
    if (const auto reason = facts.find("unavailable " + name); reason != facts.end())
      warn(fmt::format("--{} records nothing: {}", name, reason->second));
  }
  for (const EventRings::Group group : groups) rings_.enable(group, true);
}

void TraceThread::read_rings(IntervalBuilder& builder, MonoTime now) {
  if (!drainer_.drain({now, {}}, nullptr)) return;
  const std::shared_ptr<Batch> batch = queue_.next().batch;
  const std::vector<TraceEvent> events = decoder_.decode(*batch);
  batch->finish();
  queue_.pop();
  drainer_.end_loan();
  for (const TraceEvent& event : events) {
    builder.add(event);
    const bool is_loss = std::holds_alternative<TraceLoss>(event.body);
    ++(is_loss ? cost_.losses : cost_.events);
    wants_survey_ = wants_survey_ || is_loss;
  }
}

void TraceThread::follow_cpus(IntervalBuilder& builder, MonoTime now) {
  for (const CpuWatch::Change& change : cpus_->check(now)) {
    if (!change.is_back) {
      builder.add({change.since, change.cpu, CpuGone{}});
      continue;
    }
    builder.add({sample_clock_now(), change.cpu, TraceLoss{change.since}});
    wants_survey_ = true;
    if (std::ranges::binary_search(scheduled_, change.cpu)) visit_cpus({change.cpu});
  }
}

void TraceThread::follow_survey(IntervalBuilder& builder, MonoTime now) {
  // It reads a file of every thread.
  constexpr Nanos kSurveyInterval = 5s;
  constexpr Nanos kSurveyPatience = 1s;
  constexpr size_t kMostHanging = 64;
  if (survey_) {
    const auto [found, reading, is_over] = survey_->progress();
    const bool hangs = reading != 0 && std::exchange(survey_reads_, reading) == reading &&
                       now - surveyed_at_ >= kSurveyPatience;
    if (!is_over && !hangs) return;
    builder.end_survey(found);
    survey_.reset();
    // The next one goes around it.
    if (hangs) hanging_.insert(reading);
    wants_survey_ = wants_survey_ || hangs;
    return;
  }
  // In a pid namespace, /proc has other numbers than the tracepoints.
  if (!sees_wakeups_ || !wants_survey_ || now - surveyed_at_ < kSurveyInterval ||
      hanging_.size() == kMostHanging || is_in_pid_namespace({}))
    return;
  wants_survey_ = false;
  builder.begin_survey(surveyed_at_ = now);
  survey_.emplace(HostPaths{}, scheduled_, hanging_);
}

void TraceThread::run() {
  ::pthread_setname_np(::pthread_self(), "corescope-trace");
  favour_this_thread();
  IntervalBuilder builder(scheduled_, start_);
  follow_survey(builder, start_);
  for (bool is_last = false; !is_last;) {
    std::vector<pollfd> watched{{stop_.descriptor(), POLLIN, 0}};
    for (const CpuId cpu : rings_.open_cpus()) watched.push_back({rings_.ring_descriptor(cpu), POLLIN, 0});
    ::poll(watched.data(), watched.size(), 250);
    is_last = watched[0].revents != 0;
    const MonoTime now = sample_clock_now();
    if (is_last) drainer_.note_unreported_losses(now);
    read_rings(builder, now);
    follow_cpus(builder, now);
    follow_survey(builder, now);
    inbox_.add({{}, {}, builder.take(now, is_last)});
  }
  cost_.cpu_time = thread_cpu_time();
}

TraceCost TraceThread::finish() {
  ::eventfd_write(stop_.descriptor(), 1);
  if (thread_.joinable()) thread_.join();
  return cost_;
}

}  // namespace corescope
