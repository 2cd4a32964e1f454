#include "formats/segment/header_section.h"

#include "formats/model/busy_rates.h"
#include "formats/segment/fields.h"

namespace corescope {
namespace {

constexpr uint64_t kHasWallClock = 1;
constexpr uint64_t kEventIsClock = 1;
constexpr uint64_t kEventSamplesIdle = 2;
constexpr uint64_t kEventIsCounted = 4;

}  // namespace

std::string encode_header(const SegmentHeader& header) {
  ByteWriter out;
  out.varint(header.sequence);
  out.varint(header.has_wall_clock ? kHasWallClock : 0);
  write_nanos(out, header.clock.mono.time_since_epoch());
  write_nanos(out, header.clock.wall.time_since_epoch());
  write_nanos(out, header.time_unit);
  out.varint(header.cpus.size());
  for (const CpuId cpu : header.cpus) write_id(out, cpu);
  out.varint(header.events.size());
  for (const EventInfo& event : header.events) {
    out.string(event.name);
    write_nanos(out, event.period);
    out.varint((event.is_clock ? kEventIsClock : 0) | (event.samples_idle ? kEventSamplesIdle : 0) |
               (event.is_counted ? kEventIsCounted : 0));
  }
  out.varint(header.facts.size());
  for (const auto& [key, value] : header.facts) {
    out.string(key);
    out.string(value);
  }
  return out.take();
}

SegmentHeader decode_header(std::string_view bytes) {
  ByteReader in(bytes);
  SegmentHeader header;
  header.sequence = in.varint();
  header.has_wall_clock = (in.varint() & kHasWallClock) != 0;
  header.clock.mono = MonoTime(read_nanos(in));
  header.clock.wall = WallTime(read_nanos(in));
  header.time_unit = read_nanos(in, 1s + 1ns);
  if (header.time_unit == 0ns) ByteReader::fail("the time unit is zero");
  for (size_t left = in.count(); left > 0; --left) {
    const auto cpu = read_id<CpuId>(in, kMaxCpus);
    if (!header.cpus.empty() && cpu <= header.cpus.back()) ByteReader::fail("CPUs are out of order");
    header.cpus.push_back(cpu);
  }
  for (size_t left = in.count(); left > 0; --left) {
    EventInfo& event = header.events.emplace_back();
    event.name = in.string();
    event.period = read_nanos(in, 1h);
    const uint64_t flags = in.varint();
    event.is_clock = (flags & kEventIsClock) != 0;
    event.samples_idle = (flags & kEventSamplesIdle) != 0;
    event.is_counted = (flags & kEventIsCounted) != 0;
  }
  for (size_t left = in.count(); left > 0; --left) {
    const std::string key(in.string());
    header.facts[key] = in.string();
  }
  load_busy_rates(header);
  return header;
}

}  // namespace corescope
