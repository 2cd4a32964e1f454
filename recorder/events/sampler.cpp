#include "recorder/events/sampler.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>

#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "recorder/host/host_facts.h"
#include "recorder/host/permissions.h"

namespace corescope {
namespace {

constexpr Pid kEveryTask = -1;
constexpr Pid kThisThread = 0;
constexpr size_t kSideBandRingBytes = size_t{256} << 10;
constexpr size_t kSmallestRingBytes = size_t{128} << 10;

/// The ring could not be mapped at its size.
struct RingRefused : Error {
  using Error::Error;
};

}  // namespace

Sampler::Sampler(SamplerOptions options, HostPaths paths, const WarningSink& warn)
    : options_(std::move(options)),
      paths_(std::move(paths)),
      core_pmus_(read_core_pmus(paths_)),
      threads_(options_.threads.begin(), options_.threads.end()) {
  const std::vector<CpuId> online = OnlineCpus(paths_).read();
  if (online.empty()) throw Error("cannot read the list of CPUs; check that {} is mounted", paths_.sys);
  probe_support(online.front(), warn);
  const auto sampled =
      static_cast<size_t>(std::ranges::count_if(online, [this](CpuId cpu) { return samples(cpu); }));
  const size_t wanted = ring_bytes_for(options_.plan, options_.events.size(), sampled);
  for (ring_bytes_ = wanted; !open_all(online);) ring_bytes_ /= 2;
  if (ring_bytes_ < wanted) {
    warn(fmt::format(
        "rings are {} and not {}, so bursts may lose samples; raise `ulimit -l`, or grant CAP_IPC_LOCK",
        format_size(ring_bytes_), format_size(wanted)));
  }
}

void Sampler::probe_support(CpuId cpu, const WarningSink& warn) {
  const Pid thread = whole_machine() ? kEveryTask : kThisThread;
  EventEncoding dummy;
  dummy.type = PERF_TYPE_SOFTWARE;
  dummy.config = PERF_COUNT_SW_DUMMY;
  for (;;) {
    perf_event_attr attr = sampling_attributes(dummy, {.count = 1, .stack_bytes = 0}, support_);
    if (open_perf_event(attr, thread, cpu)) break;
    if (errno == EINVAL && support_.cgroups_and_symbols) {
      support_.cgroups_and_symbols = false;
    } else if (errno == EACCES && support_.kernel_samples) {
      support_.kernel_samples = false;
    } else {
      refuse(errno, options_.events.front().name);
    }
  }
  if (!support_.kernel_samples) {
    warn(
        "time in the kernel is not recorded, for lack of permission; run with sudo, or "
        "`sysctl kernel.perf_event_paranoid=1`");
  }
}

bool Sampler::open_all(std::span<const CpuId> online) {
  try {
    for (const CpuId cpu : online) open_cpu(cpu);
    return true;
  } catch (const RingRefused&) {
    if (ring_bytes_ <= kSmallestRingBytes) throw;
    cpus_.clear();
    return false;
  }
}

void Sampler::refuse(int code, std::string_view name) const {
  switch (code) {
    case EACCES:
    case EPERM:
    case ENOSYS:
      throw Error("no permission to sample: {}", explain_refusal(read_permissions(paths_), whole_machine()));
    case ENOENT:
    case EOPNOTSUPP:
      throw Error(
          "this machine cannot sample the event '{}': it has no such counter, as virtual machines often "
          "do not; use cpu-clock, the default",
          printable(name));
    case EMFILE:
      throw Error(
          "following {} needs more file descriptors than `ulimit -n` allows; raise it, or record the "
          "whole machine",
          counted(threads_.size(), "thread"));
    default:
      throw Error("the kernel refuses the event '{}': {}; try cpu-clock, the default, or a lower -F",
                  printable(name), errno_text(code));
  }
}

Sampler::Event Sampler::open_event(perf_event_attr attr, Pid thread, CpuId cpu, EventId event,
                                   std::string_view name) {
  Event result{open_perf_event(attr, thread, cpu)};
  if (!result.file) {
    // The thread has exited, or the CPU is offline.
    if (errno == ESRCH || errno == ENODEV) return result;
    refuse(errno, name);
  }
  ::ioctl(result.file.descriptor(), PERF_EVENT_IOC_ID, &result.id);
  decoder_.add_event(result.id, {event, attr.sample_type, attr.sample_regs_user, attr.sample_period});
  return result;
}

void Sampler::open_for_threads(perf_event_attr attr, CpuId cpu, const Cpu& state, EventId event,
                               std::vector<Event>& out) {
  attr.inherit = !whole_machine();
  attr.enable_on_exec = options_.start_on_exec;
  for (const Pid thread :
       whole_machine() ? std::vector{kEveryTask} : std::vector(threads_.begin(), threads_.end())) {
    Event opened = open_event(attr, thread, cpu, event, options_.events[index_of(event)].name);
    if (!opened.file) continue;
    if (::ioctl(opened.file.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, state.owner.file.descriptor()) != 0) {
      refuse(errno, options_.events[index_of(event)].name);
    }
    out.push_back(std::move(opened));
  }
}

std::vector<Sampler::Event> Sampler::open_sampling(CpuId cpu, const Cpu& state) {
  std::vector<Event> events;
  for (size_t event = 0; event < options_.events.size() && samples(cpu); ++event) {
    if (const auto encoding = encoding_on(cpu, options_.events[event], core_pmus_)) {
      open_for_threads(sampling_attributes(*encoding, options_.plan, support_), cpu, state,
                       id_at<EventId>(event), events);
    }
  }
  return events;
}

bool Sampler::open_cpu(CpuId cpu) {
  const size_t ring_bytes = samples(cpu) ? ring_bytes_ : std::min(ring_bytes_, kSideBandRingBytes);
  Cpu state;
  // A ring hangs up when its owner's thread exits, so it is never owned through a followed thread.
  state.owner = open_event(ring_owner_attributes(ring_bytes), whole_machine() ? kEveryTask : kThisThread, cpu,
                           {}, "dummy");
  if (!state.owner.file) return false;
  state.ring = Ring::map(state.owner.file.descriptor(), ring_bytes);
  if (!state.ring) {
    throw RingRefused("cannot map a ring of {} for CPU {}: {}; raise `ulimit -l`, or grant CAP_IPC_LOCK",
                      format_size(ring_bytes), index_of(cpu), errno_text(errno));
  }
  open_for_threads(side_band_attributes(support_), cpu, state, {}, state.side_band);
  state.sampling = open_sampling(cpu, state);
  if (!options_.start_on_exec) {
    for (const Event& event : state.side_band) ::ioctl(event.file.descriptor(), PERF_EVENT_IOC_ENABLE, 0);
  }
  if (enabled_) {
    for (const Event& event : state.sampling) ::ioctl(event.file.descriptor(), PERF_EVENT_IOC_ENABLE, 0);
  }
  Cpu& slot = cpus_[cpu];
  decoder_.remove_event(slot.owner.id);
  for (const auto* events : {&slot.side_band, &slot.sampling}) {
    for (const Event& event : *events) decoder_.remove_event(event.id);
  }
  slot = std::move(state);
  return true;
}

void Sampler::enable(bool on) {
  enabled_ = on;
  if (std::exchange(options_.start_on_exec, false)) return;
  for (const auto& [cpu, state] : cpus_) {
    for (const Event& event : state.sampling) {
      ::ioctl(event.file.descriptor(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
  }
}

void Sampler::retire(std::vector<Event>& events) {
  for (const Event& event : events) retired_.push_back(event.id);
  events.clear();
}

void Sampler::change_plan(const SamplingPlan& plan) {
  options_.plan = plan;
  for (const uint64_t id : std::exchange(retired_, {})) decoder_.remove_event(id);
  for (auto& [cpu, state] : cpus_) {
    std::vector<Event> replacement = open_sampling(cpu, state);
    retire(state.sampling);
    state.sampling = std::move(replacement);
    for (const Event& event : state.sampling) {
      if (enabled_) ::ioctl(event.file.descriptor(), PERF_EVENT_IOC_ENABLE, 0);
    }
  }
}

bool Sampler::has_died(CpuId cpu) {
  // Events that follow a thread survive.
  if (!whole_machine()) return false;
  Cpu& state = cpus_.at(cpu);
  std::array<uint64_t, 2> count_and_time{};
  if (state.side_band.empty() ||
      ::read(state.side_band.front().file.descriptor(), count_and_time.data(), sizeof count_and_time) <= 0) {
    return true;
  }
  return std::exchange(state.time_running, count_and_time[1]) == count_and_time[1];
}

void Sampler::follow_tasks(std::span<const PerfRecord> records) {
  if (whole_machine()) return;
  for (const PerfRecord& record : records) {
    if (const auto* fork = std::get_if<ForkRecord>(&record.body)) threads_.insert(fork->tid);
    if (const auto* exit = std::get_if<ExitRecord>(&record.body)) threads_.erase(exit->tid);
    // A thread that calls exec takes over the main thread's number.
    if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec)
      threads_.insert(comm->tid);
  }
}

std::vector<CpuId> Sampler::open_cpus() const {
  std::vector<CpuId> cpus;
  cpus.reserve(cpus_.size());
  for (const auto& [cpu, state] : cpus_) cpus.push_back(cpu);
  return cpus;
}

bool Sampler::samples(CpuId cpu) const {
  return options_.cpus.empty() || std::ranges::binary_search(options_.cpus, cpu);
}

}  // namespace corescope
