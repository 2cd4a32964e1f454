#include "analysis/views/significance.h"

#include <boost/math/special_functions/beta.hpp>

#include <cmath>
#include <numeric>

namespace corescope {
namespace {

/// The chance that two runs of one program show any significant function at all.
constexpr double kChanceOfAny = 0.01;
/// The spread is itself estimated, from two sides of about 16 parts.
constexpr double kDegreesOfFreedom = 30;
constexpr double kFewestSamples = 5;
/// Two runs differ by this much for reasons that last through each, such as where their memory lies.
constexpr double kLeastRelativeChange = 0.04;
/// A wait is timed, so its time counts as that of so many samples. Their runs then show in the spread.
constexpr double kWaitSampleMilliseconds = 10;

/// The variance of a sum over the parts, over what as many independent samples would have. Empty if too few
/// parts tell.
std::optional<double> dispersion_of(const TimeParts::Weights& weights, std::span<const double> seconds,
                                    double samples) {
  constexpr size_t kFewestParts = 4;
  const double weight = std::reduce(weights.begin(), weights.end());
  const double time = std::reduce(seconds.begin(), seconds.end());
  std::vector<double> residuals;
  for (size_t part = 0; part < weights.size() && weight > 0; ++part) {
    const double expected = samples * seconds[part] / time;
    if (expected > 0)
      residuals.push_back(((samples * weights[part] / weight) - expected) / std::sqrt(expected));
  }
  if (residuals.size() < kFewestParts) return std::nullopt;
  const double squares = std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0);
  const double neighbours =
      std::inner_product(residuals.begin() + 1, residuals.end(), residuals.begin(), 0.0);
  // A run that is longer than a part makes neighbours alike. Chance alone does so up to a quarter.
  const double likeness = std::clamp((neighbours / std::max(squares, 1e-12)) - 0.25, 0.0, 0.6);
  return squares / static_cast<double>(residuals.size() - 1) * (1 + likeness) / (1 - likeness);
}

class ChangeJudge {
 public:
  ChangeJudge(std::array<TimeParts, 2> parts, ThreadState state, const Difference& difference)
      : parts_(std::move(parts)),
        seconds_{difference.seconds.before, difference.seconds.after},
        whole_(difference.flame.unit == DifferenceUnit::percent ? 100 : 1000),
        is_bounded_(difference.flame.unit != DifferenceUnit::events) {
    const std::array totals{difference.flame.total[0].before, difference.flame.total[0].after};
    const std::array samples{difference.samples.before, difference.samples.after};
    for (size_t side = 0; side < 2; ++side) {
      if (state != ThreadState::running) {
        per_sample_[side] = kWaitSampleMilliseconds / seconds_[side];
      } else if (samples[side] > 0) {
        per_sample_[side] = totals[side] / samples[side];
      }
    }
    // A side with no sample would have had them at the other's rate.
    for (size_t side = 0; side < 2; ++side) {
      if (per_sample_[side] == 0)
        per_sample_[side] =
            per_sample_[1 - side] * (seconds_[side] > 0 ? seconds_[1 - side] / seconds_[side] : 1);
    }
  }

  bool is_testable(BeforeAndAfter value) const {
    return per_sample_[0] > 0 &&
           std::max(value.before / per_sample_[0], value.after / per_sample_[1]) >= kFewestSamples - 0.01;
  }

  using Table = absl::flat_hash_map<std::string, TimeParts::Weights> TimeParts::*;

  Certainty judge(BeforeAndAfter value, Table table, const std::string& name, size_t tests) const {
    if (per_sample_[0] <= 0) return {};
    const std::array values{value.before, value.after};
    const std::array counts{values[0] / per_sample_[0], values[1] / per_sample_[1]};
    const double common = (counts[0] + counts[1]) / ((1 / per_sample_[0]) + (1 / per_sample_[1]));
    // Ticks come at a fixed rate, so what has most of a core's varies less than what comes by chance.
    const double least = is_bounded_ && common < whole_ ? std::max(0.1, 1 - (common / whole_)) : 1;
    const double dispersion = std::max(least, dispersion_for(table, name, counts));
    double deviance = 0;
    double variance = 0;
    for (size_t side = 0; side < 2; ++side) {
      deviance += counts[side] > 0 ? 2 * counts[side] * std::log(values[side] / common) : 0;
      variance += dispersion * per_sample_[side] * std::max(values[side], common);
    }
    const double squared = std::max(0.0, deviance) / dispersion;
    // Both tails of Student's distribution.
    const double chance =
        boost::math::ibeta(kDegreesOfFreedom / 2, 0.5, kDegreesOfFreedom / (kDegreesOfFreedom + squared));
    return {std::sqrt(variance),
            is_testable(value) && chance * static_cast<double>(tests) < kChanceOfAny &&
                std::abs(value.change()) >= kLeastRelativeChange * std::max(values[0], values[1])};
  }

 private:
  /// A side that is far longer than the other knows what chance does. The short one may be all one event.
  double dispersion_for(Table table, const std::string& name, std::array<double, 2> counts) const {
    constexpr double kFarLonger = 4;
    double sum = 0;
    double sides = 0;
    for (size_t side = 0; side < 2; ++side) {
      const TimeParts& parts = parts_[side];
      const auto weights = (parts.*table).find(name);
      if (weights == (parts.*table).end() || kFarLonger * seconds_[side] < seconds_[1 - side]) continue;
      const double read =
          std::reduce(parts.seconds.begin(), parts.seconds.end()) / std::max(seconds_[side], 1e-9);
      if (const auto own =
              dispersion_of(weights->second, parts.seconds, counts[side] * std::min(1.0, read))) {
        sum += *own * counts[side];
        sides += counts[side];
      }
    }
    return sides > 0 ? sum / sides : 1;
  }

  std::array<TimeParts, 2> parts_;
  std::array<double, 2> seconds_;
  std::array<double, 2> per_sample_{};  ///< In the unit of the comparison.
  double whole_;
  bool is_bounded_;
};

}  // namespace

void judge_changes(const ComparedSide& before, const ComparedSide& after, Difference& difference) {
  judge_changes({cut_into_parts(treated_alike(before, after)), cut_into_parts(after)}, after.query.state,
                difference);
}

void judge_changes(std::array<TimeParts, 2> parts, ThreadState state, Difference& difference) {
  const ChangeJudge judge(std::move(parts), state, difference);
  const auto judge_each = [&](std::vector<NamedChange>& changes, ChangeJudge::Table table) {
    const auto tests = static_cast<size_t>(
        std::ranges::count_if(changes, [&](const NamedChange& one) { return judge.is_testable(one.self); }));
    for (NamedChange& one : changes)
      one.certainty = judge.judge(one.self, table, difference.flame.tree.names[one.name].text, tests);
    // When one function gets slower in a program that is always busy, all others lose as much between them.
    std::ranges::stable_sort(changes, std::greater(), [](const NamedChange& one) {
      return std::pair(one.certainty.is_significant, std::max(one.self.change(), -one.self.change() * 0.6));
    });
  };
  judge_each(difference.functions, &TimeParts::functions);
  judge_each(difference.threads, &TimeParts::threads);
}

}  // namespace corescope
