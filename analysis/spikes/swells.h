// Finds the times in which some amount, such as a program's load, stood above its usual.
#pragma once

#include <functional>
#include <span>

#include "analysis/spikes/tick_bits.h"

namespace corescope {

/// An amount for each slot, such as the number of a program's threads that ran.
using SlotSeries = std::vector<float>;

double sum_of(const SlotSeries& series, SlotRange slots);

struct UsualLevel {
  double mean = 0;  ///< For a slot.
  /// The variance of its sums, over that of independent ticks. Load comes in runs, so it is 1 or more.
  double dispersion = 1;
};

/// That of the series' quieter times, which a swell moves only if it leaves less than `quantile` of the time.
UsualLevel usual_level(const SlotSeries& series, const TickBits& present, double quantile);

/// True if it is 0 for `share` of the time, in stretches of a second or so.
bool is_often_absent(const SlotSeries& series, double share);

struct Swell {
  SlotRange slots;
  double amount = 0;
  double expected = 0;

  double excess() const { return amount - expected; }
  double density() const { return excess() / static_cast<double>(slots.size()); }
  /// The log-likelihood ratio of ticks that come by chance, against the usual level.
  double evidence() const;
};

struct Swells {
  std::vector<Swell> real;   ///< A short and high one may lie within a long and low one.
  std::vector<Swell> faint;  ///< Those that the rule refused.
};

struct SwellRule {
  std::function<bool(const Swell&)> is_real;
  /// A real one must also stand far above the series' other ups and downs.
  bool takes_only_outliers = false;
};

/// Slots that are not `present` count little against a swell.
Swells find_swells(const SlotSeries& series, const TickBits& present, double usual, const SwellRule& rule);

/// A swell that is this many times as high as the one around it is an event of its own.
inline constexpr double kStandsOutFactor = 2.5;

}  // namespace corescope
