#include "cli/follower/metrics/peak_log.h"

#include <ranges>

namespace corescope {
namespace {

constexpr Nanos kPeakMemory = 1h;
constexpr Nanos kPeakOfNewAsker = 1min;
/// Some looks have then found no new second.
constexpr Nanos kStalePeak = 10s;
constexpr size_t kMostAskers = 64;

}  // namespace

void PeakLog::add(MonoTime now, CorePeak peak) {
  peaks_.emplace_back(now, peak);
  while (peaks_.front().first < now - kPeakMemory) peaks_.pop_front();
}

std::optional<CorePeak> PeakLog::ask(MonoTime now, const std::string& asker) {
  if (!asked_at_.contains(asker) && asked_at_.size() >= kMostAskers)
    asked_at_.erase(std::ranges::min_element(asked_at_, {}, [](const auto& entry) { return entry.second; }));
  const MonoTime since =
      std::exchange(asked_at_.try_emplace(asker, now - kPeakOfNewAsker).first->second, now);
  std::optional<CorePeak> highest;
  for (const auto& [time, peak] : peaks_ | std::views::reverse) {
    if (time <= since) break;
    if (!highest || peak.share > highest->share) highest = peak;
  }
  if (!highest && !peaks_.empty() && now - peaks_.back().first < kStalePeak) return peaks_.back().second;
  return highest;
}

}  // namespace corescope
