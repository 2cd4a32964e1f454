#include "analysis/spikes/work_log.h"

#include <cmath>

namespace corescope {
namespace {

WallTime end_of_sleep(const SeenWait* wait) { return wait->span.end; }

}  // namespace

double waits_behind(const SeenWait& wait) {
  if (wait.span.empty() || wait.stored.is_open) return 0;
  return std::max(1.0, ratio(wait.stored.weight, wait.span.length()));
}

WorkLog::WorkLog(const TickTable& table, Nanos life, std::vector<uint32_t> tick_slots,
                 std::vector<const SeenWait*> sleeps)
    : table_(table),
      life_(life),
      second_(static_cast<size_t>(std::max<int64_t>(1, 1s / table.step()))),
      ticks_(std::move(tick_slots)),
      sleeps_(std::move(sleeps)),
      has_work_((table.all().end / second_) + 1) {
  constexpr Nanos kLongestBreakInWork = 500ms;
  std::ranges::sort(ticks_);
  std::ranges::stable_sort(sleeps_, {}, end_of_sleep);
  for (const uint32_t slot : ticks_) has_work_[slot / second_] = true;
  has_served_ = has_work_;
  for (const SeenWait* wait : sleeps_) {
    wakeups_ += waits_behind(*wait);
    if (wait->stored.is_open || wait->span.length() > kLongestBreakInWork) continue;
    const SlotRange slots = table.slots_of(wait->covered());
    for (size_t slot = slots.first; slot < slots.end; slot += (second_ / 2) + 1) {
      has_work_[slot / second_] = true;
      if (wait->reason != WaitReason::sleep) has_served_[slot / second_] = true;
    }
  }
}

WorkLog::Amount WorkLog::amount_of(double inside, double total, SlotRange slots) const {
  const Nanos length = table_.span_of(slots).length();
  return {inside, (total - inside) * ratio(length, std::max<Nanos>(1s, life_ - length))};
}

WorkLog::Amount WorkLog::ticks_in(SlotRange slots) const {
  const auto inside =
      std::ranges::lower_bound(ticks_, slots.end) - std::ranges::lower_bound(ticks_, slots.first);
  return amount_of(static_cast<double>(inside), static_cast<double>(ticks_.size()), slots);
}

WorkLog::Amount WorkLog::wakeups_in(SlotRange slots) const {
  // The waits that make up a lull end at its edge.
  const WallInterval span = table_.span_of(slots);
  const WallInterval core{span.start + 2 * table_.step(), span.end - 2 * table_.step()};
  double inside = 0;
  for (auto wait = std::ranges::lower_bound(sleeps_, core.start, {}, end_of_sleep);
       wait != sleeps_.end() && (*wait)->span.end < core.end; ++wait) {
    // The waits that it stands for may have been earlier.
    inside += core.contains((*wait)->covered().start) ? waits_behind(**wait) : 1;
  }
  return amount_of(inside, std::max(inside, wakeups_), slots);
}

bool WorkLog::serves_throughout(SlotRange slots) const {
  const auto first = static_cast<ptrdiff_t>(slots.first / second_) + 1;
  const auto end = static_cast<ptrdiff_t>(slots.end / second_);
  return end - first >= 2 &&
         5 * std::count(has_served_.begin() + first, has_served_.begin() + end, true) >= 4 * (end - first);
}

bool WorkLog::is_steady(const std::vector<bool>& seconds, SlotRange slots) const {
  constexpr double kSteadyShare = 0.75;
  const auto first = static_cast<ptrdiff_t>(slots.first / second_);
  const auto end = static_cast<ptrdiff_t>((slots.end - 1) / second_) + 1;
  const auto before = std::count(seconds.begin(), seconds.begin() + first, true);
  const auto after = std::count(seconds.begin() + end, seconds.end(), true);
  // At a stretch's start, it is for the earlier stretch to say what came before.
  if (before == 0 && first != 0) return false;
  const double others = std::floor(to_seconds(life_)) - static_cast<double>(end - first);
  return static_cast<double>(before + after) >= std::max(2.0, kSteadyShare * others);
}

const std::map<uint32_t, WorkLogs::ThreadWork>& WorkLogs::threads() {
  if (!threads_.empty()) return threads_;
  for (const ProgramTick& tick : program_.ticks)
    threads_[roster_.table().tick(tick.row, tick.slot).thread].ticks.push_back(tick.slot);
  for (const NumberedWait& wait : program_.waits) {
    if (!is_in_queue(wait.seen->stored.state)) threads_[wait.waiter.thread].sleeps.push_back(wait.seen);
  }
  return threads_;
}

const WorkLog& WorkLogs::log_of(const std::string& key, const std::function<bool(uint32_t)>& counts) {
  if (const auto known = logs_.find(key); known != logs_.end()) return known->second;
  ThreadWork all;
  for (const auto& [thread, own] : threads()) {
    if (!counts(thread)) continue;
    all.ticks.insert(all.ticks.end(), own.ticks.begin(), own.ticks.end());
    all.sleeps.insert(all.sleeps.end(), own.sleeps.begin(), own.sleeps.end());
  }
  return logs_.try_emplace(key, roster_.table(), program_.life, std::move(all.ticks), std::move(all.sleeps))
      .first->second;
}

const WorkLog& WorkLogs::of_thread(uint32_t thread) {
  return log_of("thread " + std::to_string(thread), [thread](uint32_t other) { return other == thread; });
}

const WorkLog& WorkLogs::of_pool(uint32_t thread) {
  const std::string name = without_digits(roster_.thread(thread).comm);
  return log_of("pool " + name,
                [&](uint32_t other) { return without_digits(roster_.thread(other).comm) == name; });
}

const WorkLog& WorkLogs::of_all() {
  return log_of("all", [](uint32_t) { return true; });
}

}  // namespace corescope
