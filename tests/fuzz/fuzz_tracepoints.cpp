// Any bytes as the format of a tracepoint, up to the first zero byte, and then as records. With no format,
// the records have those of Linux 6.1, which are among the seeds.

#include "formats/bytes/byte_reader.h"
#include "formats/text/scanning.h"
#include "recorder/tracing/trace_decoder.h"
#include "tests/fuzz/expect.h"
#include "tests/support/scratch.h"

namespace corescope {
namespace {

const std::vector<CpuId> kTracedCpus = {CpuId{0}, CpuId{1}};

const Scratch& fake_tracefs() {
  static const Scratch folder;
  return folder;
}

HostPaths fake_trace_paths() { return {fake_tracefs().path(), fake_tracefs().path()}; }

std::vector<Probe> probes_of_real_formats() {
  fake_tracefs().write("self/mountinfo",
                       fmt::format("1 1 0:1 / {} rw - tracefs none rw\n", fake_tracefs().path()));
  const std::string seeds = CORESCOPE_TESTS_FOLDER "/fuzz/seeds/tracepoints/";
  for (const std::string& file : list_folder(seeds)) {
    // "sched.sched_switch.format".
    if (!file.ends_with(".format")) continue;
    std::string name = file;
    std::ranges::replace(name, '.', '/');
    fake_tracefs().write("events/" + name, read_file(seeds + file).value());
  }
  std::vector<Probe> probes = scheduler_probes(fake_trace_paths(), kTracedCpus);
  std::ranges::move(interrupt_probes(fake_trace_paths(), kTracedCpus), std::back_inserter(probes));
  std::ranges::move(disk_probes(fake_trace_paths()), std::back_inserter(probes));
  return probes;
}

/// A record is four bytes, for its probe, its CPU, the milliseconds since the last one and its size, and then
/// its payload.
void add_trace_records(ByteReader in, size_t probes, Batch& batch) {
  for (MonoTime now; in.remaining() >= 4;) {
    const auto [probe, cpu, milliseconds, size] = in.fixed<std::array<uint8_t, 4>>();
    PerfRecord& record = batch.records.emplace_back();
    record.time = now += milliseconds * 1ms;
    record.cpu = id_at<CpuId>(cpu % 3);
    record.body = SampleRecord{.event = id_at<EventId>(probe % probes),
                               .raw = in.bytes(std::min<size_t>(size, in.remaining()))};
    batch.span.end = now;
  }
}

void trace_through(std::string_view input) {
  static const std::vector<Probe> real_probes = probes_of_real_formats();
  std::vector<Probe> probes = real_probes;
  if (const std::string_view format = take_until(input, '\0'); !format.empty()) {
    fake_tracefs().write("events/fuzzed/format", format);
    try {
      const Tracepoint fuzzed(fake_tracefs().path(), "fuzzed");
      for (Probe& probe : probes) probe.point = fuzzed;
    } catch (const Error&) {
      return;
    }
  }
  Batch batch;
  add_trace_records(ByteReader(input), probes.size(), batch);
  TraceDecoder decoder(fake_trace_paths());
  decoder.add(probes);
  IntervalBuilder builder(kTracedCpus, {});
  for (const TraceEvent& event : decoder.decode(batch)) builder.add(event);
  for (const TraceInterval& interval : builder.take(batch.span.end, /*is_last=*/true))
    expect(interval.span.start <= interval.span.end && interval.span.end <= batch.span.end,
           "an interval runs forwards, and ends within the trace");
}

}  // namespace
}  // namespace corescope

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  corescope::trace_through({reinterpret_cast<const char*>(data), size});
  return 0;
}
