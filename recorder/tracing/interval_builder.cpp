#include "recorder/tracing/interval_builder.h"

namespace corescope {

IntervalBuilder::IntervalBuilder(const std::vector<CpuId>& cpus, MonoTime start) {
  for (const CpuId cpu : cpus) running_[cpu] = {TraceKind::run, cpu, {start, start}, -1};
}

void IntervalBuilder::add(const TraceEvent& event) {
  std::visit([&](const auto& body) { this->on(event, body); }, event.body);
}

void IntervalBuilder::close(TraceInterval open, MonoTime end) {
  open.span.end = std::max(end, open.span.start);
  done_.push_back(std::move(open));
}

void IntervalBuilder::on(const TraceEvent& event, const TaskSwitch& change) {
  const MonoInterval from_now{event.time, event.time};
  TraceInterval& run = running_[event.cpu];
  // If it is neither, a switch went unreported, and the run has no known start.
  if (change.previous.tid != 0 && (run.number == change.previous.tid || run.number == -1))
    close({TraceKind::run, event.cpu, run.span, change.previous.tid, change.previous.comm}, event.time);
  run = {TraceKind::run, event.cpu, from_now, change.next.tid, change.next.comm};
  if (change.previous.tid != 0 && !change.has_exited)
    off_cpu_[change.previous.tid] = {change.leaves_to, event.cpu, from_now, change.previous.tid,
                                     change.previous.comm};
  if (const auto before = off_cpu_.extract(change.next.tid)) close(before.mapped(), event.time);
}

void IntervalBuilder::on(const TraceEvent& event, const TaskQueued& queued) {
  const auto before = off_cpu_.find(queued.task.tid);
  const bool was_waiting = before != off_cpu_.end() && before->second.kind == TraceKind::wait;
  if (queued.only_if_waiting ? !was_waiting : was_waiting && before->second.cpu == queued.target) return;
  const auto target = running_.find(queued.target);
  // A task can be woken before it has left its CPU.
  if (target != running_.end() && target->second.number == queued.task.tid) return;
  if (before != off_cpu_.end()) close(off_cpu_.extract(before).mapped(), event.time);
  if (target != running_.end())
    off_cpu_[queued.task.tid] = {
        TraceKind::wait, queued.target, {event.time, event.time}, queued.task.tid, queued.task.comm};
}

void IntervalBuilder::on(const TraceEvent& event, const TraceEdge& edge) {
  if (edge.begins) {
    begun_[{edge.kind, edge.key}] = {edge.kind, event.cpu, {event.time, event.time}, edge.number, edge.name};
  } else if (const auto begun = begun_.extract(std::pair(edge.kind, edge.key))) {
    close(begun.mapped(), event.time);
  }
}

void IntervalBuilder::on(const TraceEvent& event, const TraceLoss& loss) {
  done_.push_back({TraceKind::lost, event.cpu, {std::min(loss.since, event.time), event.time}});
  // Any CPU's ring may have held the other end of what is open.
  off_cpu_.clear();
  begun_.clear();
  if (running_.contains(event.cpu))
    running_[event.cpu] = {TraceKind::run, event.cpu, {event.time, event.time}, -1};
}

std::vector<TraceInterval> IntervalBuilder::take(MonoTime now) {
  const auto cut = [&](TraceInterval& open) {
    close(open, now);
    done_.back().is_open = true;
    open.span.start = done_.back().span.end;
  };
  for (auto& [cpu, run] : running_) {
    if (run.number > 0) cut(run);
  }
  for (auto& [tid, open] : off_cpu_) {
    if (open.kind == TraceKind::wait) cut(open);
  }
  // Their ends may have come on a CPU that is not traced.
  const auto is_forgotten = [now](const auto& entry) { return now - entry.second.span.start > 60s; };
  absl::erase_if(off_cpu_, is_forgotten);
  absl::erase_if(begun_, is_forgotten);
  return std::exchange(done_, {});
}

}  // namespace corescope
