#include "recorder/tracing/trace_rings.h"

#include <sys/ioctl.h>

#include <ctime>

#include "formats/text/scanning.h"
#include "recorder/events/event_attributes.h"
#include "recorder/host/host_facts.h"

namespace corescope {
namespace {

constexpr size_t kTraceRingBytes = size_t{2} << 20;

perf_event_attr trace_attributes(uint32_t type, uint64_t config) {
  perf_event_attr attr{.type = type, .size = sizeof attr, .config = config};
  attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attr.disabled = attr.sample_id_all = attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

}  // namespace

File TraceRings::open(perf_event_attr attr, CpuId cpu, const std::string& filter) {
  const auto check = [cpu](bool succeeded) {
    if (!succeeded) throw Error("cannot trace CPU {}: {}", index_of(cpu), errno_text(errno));
  };
  if (!cpus_.contains(cpu)) {
    perf_event_attr owning = trace_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    owning.watermark = 1;
    owning.wakeup_watermark = kTraceRingBytes / 2;
    Cpu state{open_perf_event(owning, -1, cpu), nullptr, sample_clock_now()};
    check(state.owner && (state.ring = Ring::map(state.owner.descriptor(), kTraceRingBytes)) != nullptr);
    cpus_[cpu] = std::move(state);
  }
  File event = open_perf_event(attr, -1, cpu);
  check(event && ::ioctl(event.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, cpus_[cpu].owner.descriptor()) == 0 &&
        (filter.empty() || ::ioctl(event.descriptor(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) == 0));
  return event;
}

void TraceRings::add(std::vector<Probe> probes) {
  std::vector<File> opened;
  for (const Probe& probe : probes) {
    perf_event_attr attr = trace_attributes(PERF_TYPE_TRACEPOINT, probe.point.id());
    attr.sample_period = 1;
    attr.sample_type |= PERF_SAMPLE_RAW;
    for (const CpuId cpu : probe.cpus.empty() ? OnlineCpus(paths_).read() : probe.cpus)
      opened.push_back(open(attr, cpu, probe.filter));
  }
  std::ranges::move(opened, std::back_inserter(events_));
  for (Probe& probe : probes) probes_.emplace(probe.point.id(), std::move(probe));
}

void TraceRings::add_switch_records(const std::vector<CpuId>& cpus) {
  std::vector<File> opened;
  for (const CpuId cpu : OnlineCpus(paths_).read()) {
    perf_event_attr attr = trace_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.comm = attr.task = 1;
    attr.context_switch = std::ranges::binary_search(cpus, cpu);
    opened.push_back(open(attr, cpu, ""));
  }
  std::ranges::move(opened, std::back_inserter(events_));
}

void TraceRings::enable() {
  for (const File& event : events_) ::ioctl(event.descriptor(), PERF_EVENT_IOC_ENABLE, 0);
}

std::vector<int> TraceRings::descriptors() const {
  std::vector<int> all;
  all.reserve(cpus_.size());
  for (const auto& [cpu, state] : cpus_) all.push_back(state.owner.descriptor());
  return all;
}

TracedTask TraceRings::task(Pid tid) {
  constexpr size_t kMostNames = 100'000;
  if (comms_.size() > kMostNames) comms_.clear();
  const auto [entry, added] = comms_.try_emplace(tid);
  if (added && tid > 0) entry->second = read_value(fmt::format("{}/{}/comm", paths_.proc, tid));
  return {tid, entry->second};
}

bool TraceRings::decode_task_record(const perf_event_header& header, ByteReader in, TraceEvent& out) {
  const auto ids = in.fixed<std::array<Pid, 2>>();
  if (header.type == PERF_RECORD_COMM) comms_[ids[1]] = in.c_string();
  if (header.type == PERF_RECORD_FORK) {
    const auto [child, parent] = in.fixed<std::array<Pid, 2>>();
    comms_.erase(child);
    if (task(child).comm.empty()) comms_[child] = task(parent).comm;
  }
  if (header.type != PERF_RECORD_SWITCH_CPU_WIDE) return false;
  const Pid own = in.fixed<std::array<Pid, 2>>()[1];
  // Each switch has two records, of which the idle task's is sometimes missing.
  const bool leaves = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  if (leaves ? own == 0 : ids[1] != 0) return false;
  const bool preempted = (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
  // Without wakeups the end of a sleep is unknown, so none is begun.
  out.body = leaves ? TaskSwitch{task(own), TraceKind::wait, !preempted, task(ids[1])}
                    : TaskSwitch{{}, TraceKind::sleep, false, task(own)};
  return true;
}

bool TraceRings::decode(std::string_view record, TraceEvent& out) {
  ByteReader in(record);
  const auto header = in.fixed<perf_event_header>();
  if (header.type == PERF_RECORD_LOST || header.type == PERF_RECORD_UNTHROTTLE) return true;
  if (header.type != PERF_RECORD_SAMPLE) return decode_task_record(header, in, out);
  in.bytes(16);
  const std::string_view raw = in.bytes(in.fixed<uint32_t>());
  const auto probe = probes_.find(ByteReader(raw).fixed<uint16_t>());
  if (probe == probes_.end()) return false;
  probe->second.decode(probe->second.point, raw, out);
  return true;
}

std::vector<TraceEvent> TraceRings::read(MonoTime until) {
  std::vector<TraceEvent> events;
  for (auto& [cpu, state] : cpus_) {
    const auto earlier = std::ssize(events);
    for (;;) {
      Ring::Record record;
      TraceEvent event{until, cpu, TraceLoss{state.heard}};
      try {
        record = state.ring->peek();
        if (record.bytes.empty()) break;
        // A sample has its time after the thread, and any other record at its end.
        ByteReader in(record.bytes);
        in.bytes(in.fixed<perf_event_header>().type == PERF_RECORD_SAMPLE ? 8 : record.bytes.size() - 16);
        event.time = MonoTime(Nanos(in.fixed<int64_t>()));
        if (event.time >= until) break;
        state.heard = event.time;
        if (decode(record.bytes, event)) events.push_back(std::move(event));
      } catch (const MalformedData&) {
        TraceEvent& loss = events.emplace_back();
        loss.time = state.heard;
        loss.cpu = cpu;
        loss.body.emplace<TraceLoss>(state.heard);
      }
      state.ring->skip(record);
    }
    state.ring->release();
    std::ranges::inplace_merge(events, events.begin() + earlier, {}, &TraceEvent::time);
  }
  return events;
}

}  // namespace corescope
