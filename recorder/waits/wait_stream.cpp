#include "recorder/waits/wait_stream.h"

#include <climits>

#include "formats/model/name_copier.h"
#include "recorder/control/command_process.h"
#include "recorder/control/own_process.h"

namespace corescope {
namespace {

constexpr Nanos kShortestSurveyPause = 900ms;
/// On a host with many threads, surveys are so rare that they take at most this share of a core.
constexpr double kCoresForSurveys = 0.001;
constexpr Nanos kLongestSurveyPause = 30s;

MonoTime time_at(uint64_t nanos) { return MonoTime(Nanos(nanos)); }

ThreadWait wait_of(const wait_facts& facts) {
  ThreadWait wait{.span = {time_at(facts.start), time_at(std::max(facts.start, facts.end))},
                  .cpu = id_at<CpuId>(facts.cpu),
                  .state = id_at<WaitState>(facts.state),
                  .is_open = facts.event == WAIT_OPEN,
                  .began_earlier = (facts.flags & WAIT_BEGAN_EARLIER) != 0,
                  .was_throttled = (facts.flags & WAIT_THEN_THROTTLED) != 0,
                  .is_at_home = (facts.flags & WAIT_AT_HOME) != 0,
                  .is_away = (facts.flags & WAIT_AWAY) != 0,
                  .was_killed = (facts.flags & WAIT_WAS_KILLED) != 0};
  wait.queued = std::clamp(wait.span.end - time_at(facts.woken), 0ns, wait.span.length());
  wait.weight = wait.is_open ? wait.span.length() : Nanos(facts.weight);
  if (wait.weight > wait.span.length())
    wait.lead = std::max(0ns, wait.span.start - time_at(facts.covers_from));
  return wait;
}

}  // namespace

void WaitStream::add(const CapturedWait& wait) {
  const wait_facts& facts = wait.record.facts;
  if (facts.event != WAIT_WAKER) {
    begin(wait);
  } else if (symbolizer_.has_kernel_names()) {
    // Without those names, a thread that an interrupt has landed on would pass for the waker.
    wakers_[static_cast<Pid>(facts.woken_tid)] = {time_at(facts.start), wait.time,
                                                  begin_naming(wait, symbolizer_)};
  }
}

void WaitStream::lose(const CapturedWait& wait) {
  if (wait.record.facts.event != WAIT_ENDED) return;
  const Nanos known = end_open(static_cast<Pid>(wait.record.task.tid));
  ready_.losses.time += std::max(0ns, Nanos(wait.record.facts.weight) - known);
}

void WaitStream::begin(const CapturedWait& captured) {
  const auto& [facts, task] = captured.record;
  Unnamed unnamed{wait_of(facts), static_cast<Pid>(task.tid), facts.wait_class};
  if (task.tid == 0 || (!cpus_.empty() && !std::ranges::binary_search(cpus_, unnamed.wait.cpu))) return;
  if (unnamed.tid == command_ && comm_in(task.comm) == CommandProcess::kNameBeforeExec) return;
  if (!unnamed.wait.is_open) {
    auto waker = wakers_.extract(unnamed.tid);
    if (waker && waker.mapped().start == unnamed.wait.span.start)
      unnamed.waker = std::move(waker.mapped().task);
    // Its naming may take longer than the next surveys, which no longer find it.
    const auto open = open_.find(unnamed.tid);
    if (open != open_.end() && open->second.start == unnamed.wait.span.start)
      open->second.surveys_missed = INT_MIN;
  }
  unnamed.waiter = begin_naming(captured, symbolizer_);
  if (advance(unnamed, /*may_wait=*/true)) return;
  waiting_bytes_ += unnamed.memory();
  unnamed_.push_back(std::move(unnamed));
  for (; waiting_bytes_ > most_bytes_; unnamed_.pop_front()) {
    waiting_bytes_ -= unnamed_.front().memory();
    advance(unnamed_.front(), /*may_wait=*/false);
  }
}

bool WaitStream::advance(Unnamed& unnamed, bool may_wait) {
  symbolizer_.resume(unnamed.waiter.naming, may_wait);
  if (unnamed.waker) symbolizer_.resume(unnamed.waker->naming, may_wait);
  if (unnamed.memory() != 0) return false;
  unnamed.wait.waiter = names_of(unnamed.waiter, symbolizer_);
  if (unnamed.waker) unnamed.wait.waker = names_of(*unnamed.waker, symbolizer_);
  store(unnamed.wait, unnamed.tid, unnamed.wait_class);
  return true;
}

void WaitStream::store(ThreadWait wait, Pid tid, uint64_t wait_class) {
  constexpr size_t kMostExamples = 8192;
  const auto open = open_.find(tid);
  const bool was_reported = open != open_.end() && open->second.start == wait.span.start;
  if (wait.is_open) {
    if (was_reported) open->second.named = wait;
    return;
  }
  if (was_reported) {
    // Readers know the end of an open wait by its thread, which may have been renamed or moved meanwhile.
    if (open->second.is_stored) wait.waiter.thread = open->second.named.value_or(wait).waiter.thread;
    open_.erase(open);
  }
  if (examples_.size() == kMostExamples) examples_.clear();
  if (wait_class != 0) {
    Example& example = examples_[wait_class];
    example = {wait, example.count + 1};
  }
  ready_.list.push_back(wait);
}

void WaitStream::go_on(std::optional<MonoTime> now) {
  take_readings(now);
  if (unnamed_.empty()) return;
  std::deque<Unnamed> rest;
  for (Unnamed& unnamed : unnamed_) {
    const Naming& own = unnamed.waiter.naming;
    waiting_bytes_ -= unnamed.memory();
    const bool is_worth_trying = now || own.has_news() || (unnamed.waker && unnamed.waker->naming.has_news());
    if (is_worth_trying && advance(unnamed, !now || *now - own.sample.time < kErrandDeadline)) continue;
    waiting_bytes_ += unnamed.memory();
    rest.push_back(std::move(unnamed));
  }
  unnamed_ = std::move(rest);
}

void WaitStream::give_up_waiting() {
  go_on(MonoTime::max());
  for (auto& [tid, waker] : wakers_) symbolizer_.resume(waker.task.naming, /*may_wait=*/false);
}

void WaitStream::survey_if_due(MonoTime now) {
  if (now < next_survey_) return;
  const Nanos before = thread_cpu_time();
  survey(now, /*is_last=*/false);
  const Nanos cost = thread_cpu_time() - before;
  survey_time_ += cost;
  next_survey_ =
      now + std::clamp(scaled(cost, 1 / kCoresForSurveys), kShortestSurveyPause, kLongestSurveyPause);
}

void WaitStream::survey(MonoTime now, bool is_last) {
  WaitSurvey found = source_.survey(is_last);
  ready_.losses = {ready_.losses.time + found.losses.time, found.losses.threads};
  for (auto& [tid, open] : open_) ++open.surveys_missed;
  for (const wait_facts& facts : found.others) {
    if (facts.event == WAIT_REST) add_rest(facts);
    const auto open = open_.find(static_cast<Pid>(facts.woken_tid));
    if (facts.event != WAIT_STILL_OPEN || open == open_.end() || open->second.start != time_at(facts.start))
      continue;
    open->second.seen_at = now;
    open->second.surveys_missed = 0;
  }
  // The record of a wait's end comes before the second survey that misses it, unless it was lost.
  for (auto open = open_.begin(); open != open_.end();) {
    const auto [tid, state] = *open++;
    if (state.surveys_missed >= 2) end_open(tid);
  }
  absl::erase_if(wakers_, [now](const auto& entry) { return now - entry.second.time > 1min; });

  std::map<uint32_t, std::vector<open_wait_record>> by_process;
  for (const open_wait_record& thread : found.open) {
    const auto tid = static_cast<Pid>(thread.wait.task.tid);
    end_open(tid);
    open_[tid] = {time_at(thread.wait.facts.start), now};
    by_process[thread.wait.task.pid].push_back(thread);
  }
  for (auto& [pid, threads] : by_process) read_sleepers(std::move(threads), found.settings, now);
}

void WaitStream::read_sleepers(std::vector<open_wait_record> threads, const capture_settings& settings,
                               MonoTime now) {
  const auto reading = readings_.emplace_back(std::make_shared<Reading>(Reading{threads, now}));
  std::erase_if(hanging_, [](const auto& entry) { return !is_running(entry.second); });
  if (hanging_.contains(threads.front().wait.task.pid)) return;
  reading->errand = send_errand(
      errands_, Errand::kMemory, now,
      [threads = std::move(threads), settings](Machine& machine) {
        return copy_sleepers(machine, threads, settings);
      },
      [reading](SleeperCopies copies) { reading->copies = std::move(copies); });
}

void WaitStream::take_readings(std::optional<MonoTime> now) {
  for (const std::shared_ptr<Reading>& reading : std::exchange(readings_, {})) {
    if (is_running(reading->errand)) {
      if (!now || *now - reading->since < kErrandDeadline) {
        readings_.push_back(reading);
        continue;
      }
      hanging_[reading->threads.front().wait.task.pid] = reading->errand;
    }
    for (const CapturedCodeRecord& code : reading->copies.code) symbolizer_.observe({.body = code});
    for (const CapturedWait& thread : reading->copies.threads) begin(thread);
    // A process whose memory does not answer still has its kernel stacks.
    for (const open_wait_record& thread : std::span(reading->threads).subspan(reading->copies.threads.size()))
      begin({time_at(thread.wait.facts.end), thread.wait});
  }
}

void WaitStream::add_rest(const wait_facts& rest) {
  const auto example = examples_.find(rest.wait_class);
  if (example == examples_.end()) {
    ready_.losses.time += Nanos(rest.weight);
    return;
  }
  ThreadWait& wait = ready_.list.emplace_back(example->second.wait);
  wait.span = {time_at(rest.end), time_at(rest.end)};
  wait.queued = 0ns;
  wait.weight = Nanos(rest.weight);
  wait.lead = std::max(0ns, wait.span.start - time_at(rest.covers_from));
  wait.began_earlier = false;
}

Nanos WaitStream::end_open(Pid tid) {
  const auto node = open_.extract(tid);
  if (!node || !node.mapped().named) return 0ns;
  ThreadWait& wait = ready_.list.emplace_back(node.mapped().named.value());
  wait.span.end = std::max(wait.span.end, node.mapped().seen_at);
  wait.weight = wait.span.length();
  wait.is_open = false;
  return wait.weight;
}

WaitRecords WaitStream::take(MonoTime end) {
  for (auto& [tid, open] : open_) {
    if (!open.named || open.named->span.start >= end || std::exchange(open.is_stored, true)) continue;
    ready_.list.push_back(*open.named);
  }
  WaitRecords taken = std::exchange(ready_, {});
  // It holds until the next survey.
  ready_.losses.threads = taken.losses.threads;
  return taken;
}

void WaitStream::carry_over(const Dictionary& old) {
  NameCopier copier(old, symbolizer_.names());
  for (auto& [tid, open] : open_) {
    if (open.named) open.named = copier.copy(*open.named);
    open.is_stored = false;
  }
  for (auto& [tid, waker] : wakers_) {
    Sample& sample = waker.task.naming.sample;
    const ThreadStack copied = copier.copy(ThreadStack{sample.thread, sample.stack});
    sample.thread = copied.thread;
    sample.stack = copied.stack;
  }
  absl::erase_if(examples_, [this](const auto& entry) { return !entry.second.may_owe(next_survey_); });
  for (auto& [wait_class, example] : examples_) example.wait = copier.copy(example.wait);
}

bool WaitStream::Example::may_owe(MonoTime now) const {
  constexpr size_t kCommon = 8;
  return now - wait.span.end < 1min && (count >= kCommon || wait.weight > wait.span.length() + 20ms);
}

}  // namespace corescope
