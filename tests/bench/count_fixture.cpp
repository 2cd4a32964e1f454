// Reads the default counters of a staged machine of 96 CPUs, 500 interrupts and 2,000 cgroups for five staged
// minutes. Prints the CPU time of a second in ms, and the stored bytes of a CPU-second.
#include <fmt/format.h>

#include "formats/segment/segment_encoder.h"
#include "recorder/control/own_process.h"
#include "recorder/counters/source_set.h"
#include "tests/support/fake_host.h"

int main() {
  using namespace corescope;
  constexpr int kCpus = 96;
  constexpr int kSeconds = 300;
  FakeHost host(kCpus, 500, 2000);
  MonoTime now(100s);
  const CounterOptions options{host.paths()};
  SourceSet sources(options, counter_sources(options), [&now] { return now; });
  SegmentEncoder encoder({});
  const DictionaryBuilder no_names;
  Nanos used{};
  for (int second = 0; second <= kSeconds; ++second, now += 1s) {
    host.advance();
    const Nanos before = thread_cpu_time();
    encoder.encode({{now - 1s, now}, {}, {}, {sources.read({}, false), {}, {}}}, no_names);
    used += thread_cpu_time() - before;
  }
  fmt::print("{} {}\n", to_seconds(used) * 1000 / kSeconds,
             static_cast<double>(encoder.size()) / kSeconds / kCpus);
}
