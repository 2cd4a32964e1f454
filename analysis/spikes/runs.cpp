#include "analysis/spikes/runs.h"

#include <array>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

namespace corescope {
namespace {

/// An hour of 96 CPUs has 34 million ticks, about e^17, at each of which a run could start.
constexpr double kLeastEvidence = 19;

struct Excursion {
  SlotRange slots;
  float score = 0;
};

/// A cumulative sum that starts again when it falls to zero, or far below its best.
class ExcursionFinder {
 public:
  void add(size_t slot, unsigned length, float gain) {
    if (sum_ == 0) {
      if (gain <= 0) return;
      open_ = {{slot, slot}, 0};
    }
    sum_ += gain;
    if (sum_ > open_.score) open_ = {{open_.slots.first, slot + length}, sum_};
    constexpr float kDeepestDip = 8;
    constexpr size_t kLongestBlindSpell = 128;
    if (sum_ <= std::max(0.0F, open_.score - kDeepestDip) || slot > open_.slots.end + kLongestBlindSpell)
      close();
  }
  void close() {
    if (open_.score > 0) found.push_back(open_);
    open_.score = sum_ = 0;
  }
  bool is_open() const { return sum_ > 0; }

  std::vector<Excursion> found;

 private:
  float sum_ = 0;
  Excursion open_;
};

/// The number of set bits in each bin of a word. They are an array so that the compiler can vectorise.
template <unsigned kBin>
auto counts_by_bin(uint64_t word) {
  const uint64_t counts = bin_counts(word, kBin);
  if constexpr (kBin == 16) {
    return std::bit_cast<std::array<uint16_t, 4>>(counts);
  } else {
    constexpr uint64_t kLow = 0x0f0f0f0f0f0f0f0f;
    const auto even = std::bit_cast<std::array<uint8_t, 8>>(counts & kLow);
    const auto odd = std::bit_cast<std::array<uint8_t, 8>>(counts >> 4 & kLow);
    std::array<uint8_t, 16> bins;
    for (size_t pair = 0; pair < even.size(); ++pair) {
      bins[2 * pair] = even[pair];
      bins[(2 * pair) + 1] = odd[pair];
    }
    return bins;
  }
}

template <unsigned kBin>
std::vector<Excursion> excursions_of(const TickLayer& layer, SlotRange range, float usual, float margin) {
  constexpr unsigned kBins = 64 / kBin;
  ExcursionFinder finder;
  for (size_t word = range.first / 64; word * 64 < range.end; ++word) {
    if (layer.hits.words[word] == 0 && !finder.is_open()) continue;
    const auto hits = counts_by_bin<kBin>(layer.hits.word_within(word, range));
    const auto basis = counts_by_bin<kBin>(layer.basis.word_within(word, range));
    const auto present = counts_by_bin<kBin>(layer.present.word_within(word, range));
    std::array<float, kBins> gains;
    unsigned rises = 0;
    for (unsigned place = 0; place < kBins; ++place) {
      gains[place] = static_cast<float>(hits[place]) - (usual * static_cast<float>(basis[place])) -
                     (margin * static_cast<float>(present[place]));
      rises += gains[place] > 0 ? 1 : 0;
    }
    if (rises == 0 && !finder.is_open()) continue;
    for (unsigned place = 0; place < kBins; ++place)
      finder.add((word * 64) + (size_t{place} * kBin), kBin, gains[place]);
  }
  finder.close();
  return std::move(finder.found);
}

constexpr size_t kTail = 30;

void keep_outliers(std::vector<Excursion>& excursions, float lowest) {
  const auto high = static_cast<size_t>(
      std::ranges::count_if(excursions, [lowest](const Excursion& one) { return one.score >= lowest; }));
  const size_t needed = high == 0 ? 0 : std::min(high + kTail + 1, excursions.size());
  std::ranges::partial_sort(excursions, excursions.begin() + static_cast<ptrdiff_t>(needed), std::greater(),
                            &Excursion::score);
  std::vector<float> scores;
  for (const Excursion& one : std::span(excursions).first(needed)) scores.push_back(one.score);
  excursions.resize(count_outliers(scores, high));
}

/// From bins to ticks.
SlotRange refined(const TickLayer& layer, SlotRange coarse, SlotRange range, unsigned bin, double usual) {
  const double level = (share_of(layer.hits, layer.present, coarse) + usual) / 2;
  SlotRange best = coarse;
  double best_sum = 0;
  double sum = 0;
  for (size_t slot = std::max(coarse.first, range.first + bin) - bin, first = slot;
       slot < std::min(coarse.end + bin, range.end); ++slot) {
    if (sum <= 0) first = slot;
    sum = std::max(sum, 0.0) + (layer.hits.has(slot) ? 1 : 0) - (layer.present.has(slot) ? level : 0);
    if (sum > best_sum) std::tie(best, best_sum) = std::pair(SlotRange{first, slot + 1}, sum);
  }
  return best;
}

/// Load drifts, so a run must also stand out from the quieter of its two sides.
double evidence_for(const TickLayer& layer, SlotRange run, SlotRange range, double usual) {
  constexpr size_t kSide = 300;
  const double beside = std::min(
      share_of(layer.hits, layer.basis, {std::max(run.first, range.first + kSide) - kSide, run.first}),
      share_of(layer.hits, layer.basis, {run.end, std::min(run.end + kSide, range.end)}));
  usual = std::clamp(std::max(usual, beside), 0.005, 0.995);
  const double share = std::min(share_of(layer.hits, layer.basis, run), 0.9999);
  if (share <= usual) return 0;
  return static_cast<double>(layer.basis.count(run)) *
         ((share * std::log(share / usual)) + ((1 - share) * std::log((1 - share) / (1 - usual))));
}

/// Joins runs whose pause is short beside both.
std::vector<TickRun> joined(std::vector<TickRun> runs) {
  constexpr size_t kLongestPause = 100;
  std::ranges::sort(runs, {}, [](const TickRun& run) { return run.slots.first; });
  std::vector<TickRun> result;
  for (const TickRun& run : runs) {
    if (result.empty() || run.slots.first > result.back().slots.end +
                                                std::min({run.slots.size() / 4,
                                                          result.back().slots.size() / 4, kLongestPause})) {
      result.push_back(run);
    } else {
      result.back() = {{result.back().slots.first, std::max(run.slots.end, result.back().slots.end)},
                       result.back().evidence + run.evidence};
    }
  }
  return result;
}

}  // namespace

size_t count_outliers(std::span<const float> scores, size_t high) {
  // The tail then reaches that far in one of 30,000 rows, allowing for the error of its scale.
  constexpr float kScalesBeyond = 18;
  const auto score = [&](size_t place) { return place < scores.size() ? scores[place] : 0; };
  for (size_t count = high; count > 0; --count) {
    const float base = score(count + kTail);
    float scale = 0;
    for (size_t place = count; place < count + kTail; ++place) scale += (score(place) - base) / kTail;
    // Scores are coarse, so a tail of equal ones has no scale of its own.
    if (score(count - 1) >= base + (kScalesBeyond * std::max(scale, 0.08F * score(count)))) return count;
  }
  return 0;
}

double usual_share(const TickLayer& layer, SlotRange range) {
  struct Sums {
    int words = 0, hits = 0, basis = 0;
  };
  std::array<Sums, 65> by_level{};
  int words = 0;
  for (size_t word = range.first / 64; word * 64 < range.end; ++word) {
    const uint64_t sampled = layer.present.word_within(word, range);
    const int present = sampled == ~uint64_t{0} ? 64 : bits_in(sampled);
    if (present < 16) continue;
    const int hits = bits_in(layer.hits.word_within(word, range));
    Sums& sums = by_level[present == 64 ? hits : hits * 64 / present];
    sums = {sums.words + 1, sums.hits + hits, sums.basis + bits_in(layer.basis.word_within(word, range))};
    ++words;
  }
  // Up to a quarter of the ticks above the lower quartile, which a spike of any length hardly moves.
  Sums quiet;
  for (size_t level = 0, last = 64; level <= last; ++level) {
    quiet = {quiet.words + by_level[level].words, quiet.hits + by_level[level].hits,
             quiet.basis + by_level[level].basis};
    if (quiet.words * 4 >= words) last = std::min(last, level + 16);
  }
  return static_cast<double>(quiet.hits) / std::max(quiet.basis, 1);
}

std::vector<TickRun> find_runs(const TickLayer& layer, SlotRange range, const RunRule& rule) {
  if (layer.hits.count(range) < rule.fewest_hits) return {};
  const double usual = rule.usual ? *rule.usual : usual_share(layer, range);
  const double of_present =
      &layer.basis == &layer.present ? usual : usual * share_of(layer.basis, layer.present, range);
  const float margin = rule.margin.value_or(static_cast<float>(1 - of_present) / 2);
  if (of_present > 0.85) return {};
  std::vector<Excursion> excursions =
      (rule.bin == 4 ? excursions_of<4> : excursions_of<16>)(layer, range, static_cast<float>(usual), margin);
  keep_outliers(excursions, 0.25F * static_cast<float>(rule.fewest_hits));
  std::vector<TickRun> runs;
  for (const Excursion& excursion : excursions) {
    const SlotRange slots = refined(layer, excursion.slots, range, rule.bin, of_present);
    const double evidence = evidence_for(layer, slots, range, usual);
    if (evidence >= kLeastEvidence && layer.hits.count(slots) >= rule.fewest_hits)
      runs.push_back({slots, evidence});
  }
  return joined(std::move(runs));
}

}  // namespace corescope
