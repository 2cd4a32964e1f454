#include "analysis/import/stray_times.h"

#include <fmt/format.h>

#include "formats/text/quantities.h"
#include "formats/text/time_style.h"

namespace corescope {

std::string seconds_text(MonoTime time) {
  return TimeStyle{absl::UTCTimeZone(), false}.time_of_day(ClockPair{}.to_wall(time), 6);
}

void StrayTimes::add(MonoTime time) {
  Cluster& day = days_.try_emplace(time.time_since_epoch() / 24h, Cluster{time, time}).first->second;
  day = {std::min(day.first, time), std::max(day.last, time), day.count + 1};
}

void StrayTimes::report(bool are_dates, const NoteSink& warn) const {
  // Logs of several days do get joined into one file, but seldom with a hole of a month.
  constexpr Nanos kLongestSilence = 30 * 24h;
  std::vector<Cluster> clusters;
  uint64_t total = 0;
  for (const auto& [number, day] : days_) {
    total += day.count;
    if (clusters.empty() || day.first - clusters.back().last > kLongestSilence)
      clusters.push_back({day.first, day.last});
    clusters.back().last = day.last;
    clusters.back().count += day.count;
  }
  if (clusters.size() < 2) return;
  const auto most = std::ranges::max_element(clusters, {}, &Cluster::count);
  // All are far apart, as in a monthly series.
  if (most->count < total - most->count) return;
  const MonoTime stray = most == clusters.begin() ? clusters[1].first : std::prev(most)->last;
  const auto text = [are_dates](MonoTime time) {
    return are_dates ? TimeStyle{absl::UTCTimeZone(), true}.full(ClockPair{}.to_wall(time), 0)
                     : seconds_text(time);
  };
  const bool is_later = stray > most->last;
  const uint64_t more = total - most->count - 1;
  warn(fmt::format(
      "the time {} is {} {} the rest, from {} to {}{}; if it is garbled, correct it or select the rest",
      text(stray), counted((is_later ? stray - most->last : most->first - stray) / 24h, "day"),
      is_later ? "after" : "before", text(most->first), text(most->last),
      more == 0 ? "" : fmt::format(", and {} more are far away", format_count(more))));
}

}  // namespace corescope
