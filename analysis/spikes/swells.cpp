#include "analysis/spikes/swells.h"

#include <cmath>
#include <numeric>

#include "analysis/spikes/runs.h"

namespace corescope {
namespace {

struct SwellScale {
  double margin = 0;  ///< By how much a swell must exceed the usual level, if half of that level is less.
  double pause = 0;   ///< In slots: a longer one ends it.
};

/// One is for a thread that runs as much as a crowded host lets it, and one for a small rise that lasts.
constexpr SwellScale kSharpScale{0.3, 30};
constexpr SwellScale kSlowScale{0.06, 100};

/// A cumulative sum that starts again when it falls to zero, or has fallen for as long as a pause.
std::vector<Swell> swells_at(const SlotSeries& series, const TickBits& present, double usual,
                             const SwellScale& scale) {
  // What is smaller could not be told from two or three ticks that came together.
  constexpr double kLeastExcess = 4;
  const auto level = static_cast<float>(usual + std::max(scale.margin, usual / 2));
  const float deepest = level * static_cast<float>(scale.pause);
  std::vector<Swell> swells;
  for (size_t slot = 0; slot < series.size(); ++slot) {
    if (series[slot] <= level) continue;
    SlotRange best{slot, slot + 1};
    float sum = 0;
    for (float highest = 0; slot < series.size(); ++slot) {
      sum += series[slot] - (present.has(slot) ? level : level / 4);
      if (sum > highest) std::tie(highest, best.end) = std::pair(sum, slot + 1);
      if (sum <= std::max(0.0F, highest - deepest)) break;
    }
    if (sum > 0) slot = best.end - 1;
    const double amount = sum_of(series, best);
    if (amount < kLeastExcess) continue;
    const Swell swell{best, amount, usual * static_cast<double>(present.count(best))};
    if (swell.excess() >= kLeastExcess) swells.push_back(swell);
  }
  return swells;
}

/// An incident is in one piece and noise is not, so this keeps an incident from raising the bar for itself.
void drop_highest_stretch(std::vector<double>& sums) {
  constexpr ptrdiff_t kMostBins = 32;
  const ptrdiff_t length = std::min(kMostBins, std::ssize(sums) / 4);
  auto highest = sums.begin();
  double most = 0;
  for (auto first = sums.begin(); first + length <= sums.end() && length > 0; ++first) {
    if (const double sum = std::reduce(first, first + length); sum > most)
      std::tie(highest, most) = std::pair(first, sum);
  }
  sums.erase(highest, highest + length);
}

double least_outlying_evidence(std::span<const Swell> swells, const SwellRule& rule) {
  std::vector<float> scores;
  size_t high = 0;
  for (const Swell& swell : swells) {
    scores.push_back(static_cast<float>(swell.evidence()));
    high += rule.is_real(swell) ? 1 : 0;
  }
  std::ranges::sort(scores, std::greater());
  const size_t count = count_outliers(scores, high);
  return count == 0 ? INFINITY : 0.999 * scores[count - 1];
}

}  // namespace

double sum_of(const SlotSeries& series, SlotRange slots) {
  const auto part = std::span(series).subspan(slots.first, slots.size());
  return std::reduce(part.begin(), part.end(), 0.0);
}

UsualLevel usual_level(const SlotSeries& series, const TickBits& present, double quantile) {
  constexpr size_t kBin = 32;
  std::vector<double> sums;
  for (size_t first = 0; first + kBin <= series.size(); first += kBin) {
    const SlotRange bin{first, first + kBin};
    if (const size_t count = present.count(bin); 2 * count > kBin)
      sums.push_back(sum_of(series, bin) * kBin / static_cast<double>(count));
  }
  if (sums.empty()) return {sum_of(series, {0, series.size()}) / static_cast<double>(series.size())};
  drop_highest_stretch(sums);
  const auto low = sums.begin() + static_cast<ptrdiff_t>(quantile * static_cast<double>(sums.size()));
  std::ranges::nth_element(sums, low);
  // From the quiet bins outwards, as far as their own spread explains the next ones.
  constexpr int kRounds = 6;
  double mean = *low;
  double dispersion = 1;
  for (int round = 0; round < kRounds; ++round) {
    const double most = mean + (4 * std::sqrt(dispersion * (mean + 1)));
    double bins = 0, sum = 0, squares = 0;
    for (const double own : sums) {
      if (own <= most) std::tie(bins, sum, squares) = std::tuple(bins + 1, sum + own, squares + (own * own));
    }
    mean = sum / bins;
    dispersion = std::max(1.0, ((squares / bins) - (mean * mean)) / std::max(mean, 1e-9));
  }
  return {mean / kBin, dispersion};
}

bool is_often_absent(const SlotSeries& series, double share) {
  constexpr size_t kBin = 100;
  size_t absent = 0;
  for (size_t first = 0; first + kBin <= series.size(); first += kBin)
    absent += sum_of(series, {first, first + kBin}) == 0 ? kBin : 0;
  return static_cast<double>(absent) >= share * static_cast<double>(series.size());
}

double Swell::evidence() const {
  constexpr double kLeastLevel = 0.005;
  const double least = std::max(expected, kLeastLevel * static_cast<double>(slots.size()));
  return amount > least ? (amount * std::log(amount / least)) - (amount - least) : 0;
}

Swells find_swells(const SlotSeries& series, const TickBits& present, double usual, const SwellRule& rule) {
  const auto sorted_out = [&](const SwellScale& scale) {
    Swells swells;
    const std::vector<Swell> all = swells_at(series, present, usual, scale);
    const double least = rule.takes_only_outliers ? least_outlying_evidence(all, rule) : 0;
    for (const Swell& swell : all)
      (rule.is_real(swell) && swell.evidence() >= least ? swells.real : swells.faint).push_back(swell);
    return swells;
  };
  Swells found = sorted_out(kSharpScale);
  for (const Swell& slow : sorted_out(kSlowScale).real) {
    double in_sharp = 0;
    for (const Swell& sharp : found.real) in_sharp += sharp.slots.overlaps(slow.slots) ? sharp.excess() : 0;
    if (in_sharp >= 0.6 * slow.excess()) continue;
    std::erase_if(found.real, [&](const Swell& sharp) {
      return sharp.slots.overlaps(slow.slots) && sharp.density() < kStandsOutFactor * slow.density();
    });
    found.real.push_back(slow);
  }
  std::erase_if(found.faint, [&](const Swell& faint) {
    return std::ranges::any_of(found.real,
                               [&](const Swell& real) { return real.slots.overlaps(faint.slots); });
  });
  return found;
}

}  // namespace corescope
