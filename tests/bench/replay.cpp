// Measures the recorder's pipeline as on a machine with more CPUs. Real ring records are captured at the rate
// of all of them together, and replayed into a ring for each. From there on everything is the recorder's own:
// draining, ordering, unwinding, naming, encoding and writing. Stack bytes stay in memory.

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>

#include <numeric>
#include <thread>

#include "formats/text/console.h"
#include "formats/text/scanning.h"
#include "recorder/control/memory_budget.h"
#include "recorder/control/own_process.h"
#include "recorder/errands/running_processes.h"
#include "recorder/events/sampler.h"
#include "recorder/host/host_facts.h"
#include "recorder/host/live_machine.h"
#include "recorder/host/proc_files.h"
#include "recorder/pipeline/drainer.h"
#include "recorder/pipeline/naming_thread.h"
#include "recorder/storage/folder_writer.h"
#include "tests/support/fake_ring.h"

namespace corescope {
namespace {

constexpr Nanos kWarmUp = 10s;

Nanos time_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * 1s + Nanos(time.tv_nsec);
}

/// Files are read in child processes.
Nanos time_of_children() {
  rusage used{};
  ::getrusage(RUSAGE_CHILDREN, &used);
  return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1s +
         (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1us;
}

/// Stands in for the kernel of the larger machine, so its time is not the recorder's.
class Relay {
 public:
  Relay(const EventRings& source, size_t cpus, size_t ring_bytes) : source_(source) {
    for (size_t cpu = 0; cpu < cpus; ++cpu) rings.emplace_back(ring_bytes);
  }

  void run() {
    const Nanos before = time_on(CLOCK_THREAD_CPUTIME_ID);
    const std::vector<CpuId> sources = source_.open_cpus();
    const size_t share = rings.size() / sources.size();
    for (size_t source = 0; source < sources.size(); ++source) {
      Ring& ring = *source_.ring(sources[source]);
      for (Ring::Record record = ring.peek(); !record.bytes.empty(); record = ring.peek()) {
        // A ring takes records of one source only, so that it is in time order.
        if (!rings[(source * share) + (next_++ % share)].write(record.bytes)) ++overflows;
        ring.skip(record);
      }
      ring.release();
    }
    cpu_time += time_on(CLOCK_THREAD_CPUTIME_ID) - before;
  }

  std::vector<FakeRing> rings;
  uint64_t overflows = 0;
  Nanos cpu_time{};

 private:
  const EventRings& source_;
  size_t next_ = 0;
};

int replay(const std::string& folder, size_t cpus, Nanos length) {
  return_freed_memory_promptly();
  const double frequency =
      static_cast<double>(kDefaultFrequency * cpus) / static_cast<double>(OnlineCpus({}).read().size());
  Sampler sampler({{encode_event("cpu-clock")}, {.frequency = frequency}}, {}, print_warning);
  // The BPF program's ring is for all CPUs, and so has the size and the traffic that it would have there.
  const std::shared_ptr<CaptureProgram>& bpf = sampler.bpf();
  const size_t ring_bytes = bpf ? small_ring_bytes_for({}, 1, cpus) : ring_bytes_for({}, 1, cpus);
  const size_t bpf_bytes = bpf ? bpf->memory(cpus) : 0;
  const MemoryBudget budget = divide_memory(default_memory(cpus), (cpus * ring_bytes) + bpf_bytes, false);
  const auto machine = std::make_shared<LiveMachine>(HostPaths{}, budget.snapshots, bpf.get());
  BatchQueue queue;
  ErrandThreads errands(machine, 0, [&queue] { queue.wake(); });
  Symbolizer symbolizer(*machine, errands, budget.symbolizer);
  add_running_processes(list_processes({}), errands, symbolizer);
  Relay relay(sampler.rings(), cpus, ring_bytes);
  const MonoTime start = sample_clock_now();
  Drainer drainer(sampler.rings().decoder(), queue, start, budget.queue);
  const auto setup = std::make_shared<SegmentHeader>();
  setup->events = {{"cpu-clock", sampling_period(kDefaultFrequency), true, true}};
  for (size_t cpu = 0; cpu < cpus; ++cpu)
    drainer.set_ring(setup->cpus.emplace_back(id_at<CpuId>(cpu)), relay.rings[cpu].reader());
  const std::vector<CpuId> sources = sampler.rings().open_cpus();
  if (bpf)
    drainer.set_captures(bpf->ring(),
                         [&](CpuId cpu) { return sources[index_of(cpu) / (cpus / sources.size())]; });
  FolderWriter writer(folder, {}, print_warning);
  SegmentStream stream(symbolizer, writer, {.dictionary_bytes = budget.dictionary},
                       std::make_shared<SideInbox>(), budget.waiting_samples);
  NamingThread naming(queue, errands, stream, [] {});

  const Nanos interval = drain_interval_for({.stack_bytes = bpf ? 0 : kDefaultStackBytes}, 1, ring_bytes);
  ::malloc_trim(0);
  const auto run_until = [&](MonoTime end) {
    for (MonoTime next = sample_clock_now(); next < end;
         std::this_thread::sleep_until(next += std::min(interval, drainer.capture_interval()))) {
      const ClockPair clocks = read_clocks();
      relay.run();
      drainer.drain(clocks, setup);
    }
    return std::pair(sample_clock_now(),
                     time_on(CLOCK_PROCESS_CPUTIME_ID) + time_of_children() - relay.cpu_time);
  };
  sampler.enable(true);
  const auto [warm, used_before] = run_until(start + kWarmUp);
  const auto [end, used] = run_until(warm + length);
  naming.finish(kErrandDeadline);
  const size_t capture_bytes = sampler.rings().memory();
  const StreamCounts counts = stream.counts();
  for (size_t cause = 0; cause < counts.degraded.size(); ++cause) {
    if (counts.degraded[cause] != 0)
      print_warning(fmt::format("{} samples: {}", counts.degraded[cause], kDegradationCauseNames[cause]));
  }
  fmt::print(R"({{"cores": {}, "samples_a_second": {}, "lost": {}, "capture_bytes": {}, "bpf_tables": {}}})"
             "\n",
             ratio(used - used_before, end - warm),
             static_cast<double>(counts.samples) / to_seconds(end - start),
             counts.lost + std::reduce(counts.degraded.begin(), counts.degraded.end()) + relay.overflows,
             capture_bytes, bpf ? bpf_bytes - bpf->ring()->capacity() : 0);
  std::fflush(stdout);
  // The caller reads our memory, and then closes this.
  std::getchar();
  return 0;
}

}  // namespace
}  // namespace corescope

int main(int argc, char** argv) {
  using namespace corescope;
  return run_reporting_errors([&] {
    if (argc != 4) throw UsageError("usage: replay FOLDER CPUS SECONDS");
    return replay(argv[1], parse_number<size_t>(argv[2]).value(), parse_number<int>(argv[3]).value() * 1s);
  });
}
