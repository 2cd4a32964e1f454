#include "formats/text/time_style.h"

#include <fmt/core.h>

#include <array>

namespace corescope {

std::string TimeStyle::time_of_day(WallTime time, int decimals) const {
  const std::string format = wall_clock      ? fmt::format("%H:%M:%E{}S", decimals)
                             : decimals == 0 ? std::string("%s")
                                             : fmt::format("%s.%E{}f", decimals);
  return absl::FormatTime(format, absl::FromChrono(time), zone);
}

std::string TimeStyle::date(WallTime time) const {
  return wall_clock ? absl::FormatTime("%Y-%m-%d", absl::FromChrono(time), zone) : std::string();
}

std::string TimeStyle::zone_name(WallTime time) const {
  return wall_clock ? absl::FormatTime("%Z", absl::FromChrono(time), zone) : "s";
}

std::string TimeStyle::full(WallTime time, int decimals) const {
  return fmt::format("{}{}{} {}", date(time), wall_clock ? " " : "", time_of_day(time, decimals),
                     zone_name(time));
}

std::string TimeStyle::range(WallInterval span, int decimals) const {
  if (date(span.start) != date(span.end) || zone_name(span.start) != zone_name(span.end)) {
    return fmt::format("{} to {}", full(span.start, decimals), full(span.end, decimals));
  }
  return fmt::format("{}{}{} to {} {}", date(span.start), wall_clock ? " " : "",
                     time_of_day(span.start, decimals), time_of_day(span.end, decimals), zone_name(span.end));
}

Nanos round_step(Nanos length) {
  static constexpr auto kSteps = std::to_array<Nanos>(
      {100us, 200us, 500us, 1ms,  2ms,  5ms,  10ms,  20ms,  50ms,  100ms, 200ms, 500ms, 1s, 2s, 5s,
       10s,   20s,   30s,   1min, 2min, 5min, 10min, 15min, 30min, 1h,    2h,    3h,    6h, 12h});
  const auto* const step = std::ranges::lower_bound(kSteps, length);
  return step != kSteps.end() ? *step : Nanos(std::chrono::ceil<std::chrono::days>(length));
}

std::vector<AxisTick> axis_ticks(WallInterval span, Nanos spacing, const TimeStyle& style) {
  const Nanos step = round_step(spacing);
  const Nanos offset = style.wall_clock ? style.zone.At(absl::FromChrono(span.start)).offset * 1s : 0s;
  int decimals = 0;
  for (Nanos unit = 1s; unit > step; unit /= 10) ++decimals;
  std::vector<AxisTick> ticks;
  for (WallTime time = ceil_to(span.start + offset, step) - offset; time <= span.end; time += step) {
    std::string label = style.time_of_day(time, decimals);
    if (style.wall_clock && step >= 1min) {
      label.resize(5);
      if (label == "00:00" || step >= 24h) label = style.date(time);
    }
    ticks.push_back({time, std::move(label)});
  }
  return ticks;
}

}  // namespace corescope
