#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace corescope {

using namespace std::chrono_literals;

using Nanos = std::chrono::nanoseconds;

/// CLOCK_MONOTONIC of the recorded host: the clock of samples and of everything inside a segment.
using MonoTime = std::chrono::time_point<std::chrono::steady_clock, Nanos>;

/// A recording's timeline: Unix time, or the file's own clock where it has no wall clock.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Nanos>;

/// Times and offsets stay below this (about the year 2096), so that the sum of two cannot overflow.
inline constexpr Nanos kMaxTime{4'000'000'000'000'000'000};

/// Half-open: `start` is inside and `end` is not.
template <class Time>
struct Interval {
  Time start{};
  Time end{};

  Nanos length() const { return end - start; }
  bool empty() const { return end <= start; }
  bool contains(Time time) const { return start <= time && time < end; }
  bool overlaps(const Interval& other) const { return !clipped_to(other).empty(); }
  Interval clipped_to(const Interval& other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  Interval joined_with(const Interval& other) const {
    return {std::min(start, other.start), std::max(end, other.end)};
  }
  bool operator==(const Interval&) const = default;
};

using MonoInterval = Interval<MonoTime>;
using WallInterval = Interval<WallTime>;

/// The two clocks, read at one instant.
struct ClockPair {
  MonoTime mono;
  WallTime wall;

  Nanos offset() const { return wall.time_since_epoch() - mono.time_since_epoch(); }
  WallTime to_wall(MonoTime time) const { return wall + (time - mono); }
  MonoTime to_mono(WallTime time) const { return mono + (time - wall); }
  WallInterval to_wall(MonoInterval span) const { return {to_wall(span.start), to_wall(span.end)}; }
  MonoInterval to_mono(WallInterval span) const { return {to_mono(span.start), to_mono(span.end)}; }
  bool operator==(const ClockPair&) const = default;
};

/// The last multiple of `step` that is not after `time`.
inline WallTime floor_to(WallTime time, Nanos step) {
  const Nanos rest = time.time_since_epoch() % step;
  return time - (rest < 0ns ? rest + step : rest);
}

inline WallTime ceil_to(WallTime time, Nanos step) { return floor_to(time + step - 1ns, step); }

inline double to_seconds(Nanos length) { return std::chrono::duration<double>(length).count(); }

inline double ratio(Nanos part, Nanos whole) {
  return static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

inline Nanos scaled(Nanos length, double factor) {
  return Nanos(static_cast<int64_t>(static_cast<double>(length.count()) * factor));
}

}  // namespace corescope
