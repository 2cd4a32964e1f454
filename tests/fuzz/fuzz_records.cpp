// Any bytes as perf records of any layout, through the decoder and the symbolizer.

#include <linux/perf_event.h>

#include "formats/bytes/byte_reader.h"
#include "formats/perf/record_decoder.h"
#include "symbolizer/symbolizer.h"
#include "tests/support/fake_machine.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace corescope;
  ByteReader in({reinterpret_cast<const char*>(data), size});
  if (size < 8) return 0;
  RecordDecoder decoder;
  decoder.add_event(0,
                    {{}, in.fixed<uint32_t>() | uint64_t{PERF_SAMPLE_IDENTIFIER}, in.fixed<uint32_t>(), 1});
  FakeMachine machine;
  Symbolizer symbolizer(machine);
  // One byte gives each record's size, since a header's own would hardly ever fit.
  while (!in.at_end()) {
    const size_t wanted = 8 * size_t{in.fixed<uint8_t>()};
    const std::string_view bytes = in.bytes(std::min(wanted, in.remaining()));
    try {
      const PerfRecord record = decoder.decode(bytes);
      if (const auto* sample = std::get_if<SampleRecord>(&record.body))
        symbolizer.name(*sample, record.cpu, record.time);
      symbolizer.observe(record);
      symbolizer.tidy(record.time);
    } catch (const MalformedData&) {
      continue;
    }
  }
  return 0;
}
