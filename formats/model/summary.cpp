#include "formats/model/summary.h"

namespace corescope {
namespace {

/// A silence this long starts another row, so that memory follows the samples and not their distance.
constexpr Nanos kLongestSilence = 2 * kSummarySteps.back();

SummaryBucket& bucket_at(SummaryRow& row, WallTime time, Nanos step) {
  const auto position = static_cast<size_t>((time - row.start) / step);
  if (position >= row.buckets.size()) row.buckets.resize(position + 1);
  return row.buckets[position];
}

}  // namespace

void SummaryBuilder::add(const Track& track) {
  OpenRow& open = rows_[{track.cpu, track.event}];
  SummaryBucket* bucket = open.runs.empty() ? nullptr : &open.runs.back().buckets.back();
  for (const Sample& sample : track.samples) {
    const WallTime time = clock_.to_wall(sample.time);
    if (bucket == nullptr || time >= open.window_end) {
      if (bucket == nullptr || time - open.window_end > kLongestSilence) {
        open.runs.push_back({track.cpu, track.event, floor_to(time, kSummarySteps[0]), {}});
      }
      bucket = &bucket_at(open.runs.back(), time, kSummarySteps[0]);
      open.window_end = floor_to(time, kPeakWindow) + kPeakWindow;
      open.in_window = {};
    }
    ++bucket->samples[index_of(sample.kind)];
    if (!is_busy(sample.kind)) continue;
    for (const size_t layer : {index_of(sample.kind), kBusyPeak}) {
      bucket->peak[layer] = std::max(bucket->peak[layer], ++open.in_window[layer]);
    }
  }
}

Summary SummaryBuilder::summary(Nanos step) const {
  Summary result{step, {}};
  for (const auto& [key, open] : rows_) {
    for (const SummaryRow& fine : open.runs) {
      SummaryRow& row =
          result.rows.emplace_back(SummaryRow{fine.cpu, fine.event, floor_to(fine.start, step), {}});
      WallTime time = fine.start;
      for (const SummaryBucket& part : fine.buckets) {
        SummaryBucket& whole = bucket_at(row, time, step);
        for (size_t kind = 0; kind < kSampleKinds; ++kind) {
          whole.samples[kind] += part.samples[kind];
          whole.peak[kind] = std::max(whole.peak[kind], part.peak[kind]);
        }
        time += kSummarySteps[0];
      }
    }
  }
  return result;
}

}  // namespace corescope
