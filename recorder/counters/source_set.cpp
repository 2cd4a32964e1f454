#include "recorder/counters/source_set.h"

#include "formats/error.h"
#include "formats/text/quantities.h"
#include "recorder/control/own_process.h"
#include "recorder/host/host_facts.h"

namespace corescope {
namespace {

constexpr Nanos kSlowTurn = 2s;
constexpr Nanos kLongestPeriod = 60s;

}  // namespace

SourceSet::SourceSet(CounterOptions options, std::vector<SourceKind> kinds, Clock clock)
    : options_(std::move(options)),
      clock_(std::move(clock)),
      // What one source may take of each second.
      allowance_(400us + std::ssize(present_cpus(options_.paths)) * 30us) {
  for (SourceKind& kind : kinds) slots_.push_back({std::move(kind)});
}

void SourceSet::keep(Reading reading) {
  if (reading.span.length() < 1ms || (reading.values.empty() && reading.complete.none())) return;
  const auto same = std::ranges::find(readings_, reading.span, &Reading::span);
  if (same == readings_.end()) {
    readings_.push_back(std::move(reading));
    return;
  }
  same->complete |= reading.complete;
  std::ranges::move(reading.values, std::back_inserter(same->values));
}

void SourceSet::take_turn(Slot& slot, MonoTime now, const std::vector<BusyThread>& busy, bool is_last) {
  const bool is_first = !slot.source;
  SourceTurn turn{{{is_first ? now : slot.read_at.value_or(now), now}, {}, {}}, {}, busy, is_last};
  const Nanos used = thread_cpu_time();
  std::string trouble;
  try {
    if (is_first) slot.source = slot.kind.make(options_);
    slot.source(turn);
  } catch (const Error& error) {
    trouble = error.what();
    slot.source = {};
  }
  const Nanos cost = thread_cpu_time() - used;
  const MonoTime end = clock_();

  const std::scoped_lock lock(mutex_);
  // One dear turn, such as a sweep, does not slow the cheap ones around it.
  if (!is_first) slot.cost += (std::min(cost, 4 * std::max(slot.cost, allowance_)) - slot.cost) / 8;
  const Nanos period = std::clamp<Nanos>(options_.limits_cost ? (slot.cost / allowance_ + 1) * 1s : 1s,
                                         slot.kind.period, kLongestPeriod);
  slot.read_at = now;
  slot.due = now + period;
  if (!trouble.empty()) {
    // What has worked may be back soon.
    slot.due = now + (is_first ? kLongestPeriod : 1s);
  } else if (end - now > kSlowTurn) {
    // Nobody knows when in that time the values were taken.
    trouble = "it took " + format_duration(end - now) + " to answer";
    slot.read_at.reset();
    slot.due = end + std::min(end - now, kLongestPeriod);
  } else {
    keep(std::move(turn.reading));
    for (Reading& reading : turn.others) keep(std::move(reading));
  }
  slot.trouble = std::move(trouble);
  slot.left_out = std::move(turn.left_out);
  slot.entered.reset();
  slot.hangs = false;
}

std::vector<Reading> SourceSet::read(const std::vector<BusyThread>& busy, bool is_last) {
  const MonoTime start = clock_();
  MonoTime stamp = start;
  for (Slot& slot : slots_) {
    {
      const std::scoped_lock lock(mutex_);
      if (slot.entered || (start + 500ms < slot.due && !(is_last && slot.trouble.empty()))) continue;
      slot.entered = clock_();
      // Sources that share their times share a reading, which saves bytes.
      if (*slot.entered - stamp > 10ms) stamp = *slot.entered;
    }
    take_turn(slot, stamp, busy, is_last);
  }
  const std::scoped_lock lock(mutex_);
  Reading report{{reported_at_.value_or(start), start}, metric_set({Metric::unavailable}), {}};
  reported_at_ = std::max(start, reported_at_.value_or(start));
  for (const Slot& slot : slots_) {
    if (!slot.trouble.empty())
      report.add_text({Metric::unavailable, kUnknownCpu, slot.kind.name}, slot.trouble);
    if (!slot.left_out.empty())
      report.add_text({Metric::unavailable, kUnknownCpu, "part of " + slot.kind.name}, slot.left_out);
  }
  keep(std::move(report));
  return std::exchange(readings_, {});
}

bool SourceSet::take_hang() {
  const MonoTime now = clock_();
  const std::scoped_lock lock(mutex_);
  for (Slot& slot : slots_) {
    if (!slot.entered || slot.hangs || now - *slot.entered < kSlowTurn) continue;
    slot.hangs = true;
    slot.trouble = "it does not answer";
    return true;
  }
  return false;
}

}  // namespace corescope
