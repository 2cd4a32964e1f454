// Any bytes as changes to a JVM's and a Node's memory, and as what was captured of a Python.

#include "formats/bytes/byte_reader.h"
#include "symbolizer/runtimes/python/cpython.h"
#include "tests/support/staged_runtimes.h"

namespace corescope {
namespace {

void walk_changed(StagedRuntime staged, std::string_view changes) {
  struct Change {
    uint16_t place;
    uint16_t kind;
    uint32_t value;
  };
  const auto walker = staged.runtime->make_walker(0, std::make_shared<MemoryShare>());
  MonoTime now(1s);
  staged.walk(*walker, staged.look(now));
  for (ByteReader in(changes); in.remaining() >= sizeof(Change);) {
    const auto [place, kind, value] = in.fixed<Change>();
    const uint64_t address = StagedRuntime::kBase + (place % staged.used / 4 * 4);
    if (kind % 4 == 0) staged.set<uint32_t>(address, value);
    if (kind % 4 == 1) staged.set(address, StagedRuntime::kBase + (value % staged.used));
    if (kind % 4 == 2)
      staged.position.registers.set(place % kRegisterCount, StagedRuntime::kBase + (value % staged.used));
    if (kind % 4 == 3) staged.position.is_interrupted = value % 2 == 0;
  }
  staged.walk(*walker, ProcessMemory::recall(now));
  staged.walk(*walker, staged.look(now += 1min));
}

void read_captured(std::string_view bytes) {
  const std::array native{NativeFrame{100, Plumbing::loop}, NativeFrame{200, Plumbing::calling, true},
                          NativeFrame{300}};
  for (const unsigned minor : {9, 10, 11}) {
    const auto python = make_cpython({3, minor, python_layout_of(minor, "")});
    std::vector<CapturedFrame> frames;
    python->place_frames(bytes, std::span(native).first(bytes.size() % (native.size() + 1)), frames);
    python->describe(std::string(bytes) + std::string(sizeof(python_code), '\1') + std::string(bytes),
                     static_cast<int32_t>(bytes.size()));
  }
  python_layout_of(static_cast<unsigned>(13 + (bytes.size() % 3)), bytes);
}

}  // namespace
}  // namespace corescope

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::array staged{corescope::staged_jvm(), corescope::staged_node()};
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  corescope::walk_changed(staged[size % staged.size()], bytes);
  corescope::read_captured(bytes);
  return 0;
}
