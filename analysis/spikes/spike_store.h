#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "analysis/spikes/spike_file.h"
#include "analysis/spikes/stretches.h"

namespace corescope {

/// Keeps what the scan of a stretch of sealed segments found in a file beside the first of them, where that
/// can be written. It serves one search, and any thread may use it.
class SpikeStore {
 public:
  SpikeStore(const Inquiry& inquiry, const Query& query) : inquiry_(inquiry), query_(query) {}

  /// What `scan` gives, which is not called if a kept result is known to be the same.
  std::vector<Spike> kept_or_found(const SampledStretch& stretch,
                                   const std::function<std::vector<Spike>()>& scan);

 private:
  using Segments = std::vector<const Segment*>;

  /// Those that the scan reads; none if its result is not to be kept.
  Segments segments_of(const SampledStretch& stretch) const;
  uint64_t question_of(const SampledStretch& stretch, const Segments& segments) const;
  uint64_t contents_of(const Segments& segments);
  void keep(const Segment& segment, const KeptSearch& search);

  const Inquiry& inquiry_;
  const Query& query_;
  std::mutex mutex_;
  std::map<const Segment*, uint64_t> contents_;
};

}  // namespace corescope
