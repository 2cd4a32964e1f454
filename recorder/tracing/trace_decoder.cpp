#include "recorder/tracing/trace_decoder.h"

#include "recorder/events/event_attributes.h"
#include "recorder/host/pid_namespace.h"

namespace corescope {

EventRings::Recipe TraceDecoder::add(const std::vector<Probe>& probes) {
  const size_t first = probes_.size();
  probes_.insert(probes_.end(), probes.begin(), probes.end());
  return [this, first, end = probes_.size()](CpuId cpu) {
    std::vector<EventRequest> requests;
    for (size_t place = first; place < end; ++place) {
      const Probe& probe = probes_[place];
      if (probe.cpus.empty() || std::ranges::binary_search(probe.cpus, cpu))
        requests.push_back(
            {tracepoint_attributes(probe.point.id()), id_at<EventId>(place), "a tracepoint", probe.filter});
    }
    return requests;
  };
}

EventRings::Recipe TraceDecoder::switch_records(std::vector<CpuId> cpus) {
  return [cpus = std::move(cpus)](CpuId cpu) {
    return std::vector<EventRequest>{
        {switch_attributes(std::ranges::binary_search(cpus, cpu)), {}, "switches"}};
  };
}

TracedTask TraceDecoder::task(Pid tid) {
  constexpr size_t kMostNames = 20'000;
  if (comms_.size() > kMostNames) comms_.clear();
  const auto [entry, added] = comms_.try_emplace(tid);
  // This file takes no lock that its process can hold.
  if (added && tid > 0 && proc_has_our_pids())
    entry->second = read_value(fmt::format("{}/{}/comm", paths_.proc, tid));
  return {tid, entry->second};
}

bool TraceDecoder::decode(const PerfRecord& record, TraceEvent& out) {
  if (const auto* sample = std::get_if<SampleRecord>(&record.body)) {
    const Probe& probe = probes_.at(index_of(sample->event));
    probe.decode(probe.point, sample->raw, out);
    return true;
  }
  if (const auto* comm = std::get_if<CommRecord>(&record.body)) comms_[comm->tid] = comm->comm;
  if (const auto* fork = std::get_if<ForkRecord>(&record.body)) {
    std::string inherited = task(fork->parent_tid).comm;
    comms_[fork->tid] = std::move(inherited);
  }
  const auto* change = std::get_if<SwitchRecord>(&record.body);
  // Each switch has two records, of which the idle task's is sometimes missing.
  if (change == nullptr || (change->leaves ? change->tid == 0 : change->other_tid != 0)) return false;
  // Without wakeups the end of a sleep is unknown, so none is begun.
  out.body = change->leaves ? TaskSwitch{task(change->tid), TraceKind::wait, !change->is_preempted,
                                         task(change->other_tid)}
                            : TaskSwitch{{}, TraceKind::sleep, false, task(change->tid)};
  return true;
}

std::vector<TraceEvent> TraceDecoder::decode(const Batch& batch) {
  std::vector<TraceEvent> events;
  events.reserve(batch.records.size() + batch.gaps.size());
  for (const PerfRecord& record : batch.records) {
    TraceEvent& event = events.emplace_back();
    std::tie(event.time, event.cpu) = std::pair(record.time, record.cpu);
    try {
      if (!decode(record, event)) events.pop_back();
    } catch (const MalformedData&) {
      event.body.emplace<TraceLoss>(record.time);
    }
  }
  for (const Gap& gap : batch.gaps) {
    // A gap reaches just past the record that reports it, and the first that is whole may have the same time.
    const MonoTime end = gap.span.end - 1ns;
    TraceEvent& loss = *events.emplace(std::ranges::lower_bound(events, end, {}, &TraceEvent::time));
    std::tie(loss.time, loss.cpu) = std::pair(end, gap.cpu);
    loss.body.emplace<TraceLoss>(gap.span.start);
  }
  return events;
}

}  // namespace corescope
