#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "formats/model/samples.h"

namespace corescope {

/// Sorts samples, which come in time order, into the tracks of a block.
class BlockBuilder {
 public:
  struct Place {
    size_t track = 0;
    size_t position = 0;
  };

  Place add(CpuId cpu, EventId event, const Sample& sample) {
    const auto [entry, added] = places_.try_emplace({cpu, event}, tracks_.size());
    if (added) tracks_.push_back({cpu, event, {}});
    tracks_[entry->second].samples.push_back(sample);
    return {entry->second, tracks_[entry->second].samples.size() - 1};
  }

  Sample& at(Place place) { return tracks_[place.track].samples[place.position]; }

  /// Leaves the builder empty.
  Block take(MonoInterval span) {
    places_.clear();
    std::ranges::sort(tracks_, {}, [](const Track& track) { return std::pair(track.cpu, track.event); });
    return {span, std::exchange(tracks_, {}), std::exchange(gaps, {})};
  }

  std::vector<Gap> gaps;

 private:
  std::vector<Track> tracks_;
  absl::flat_hash_map<std::pair<CpuId, EventId>, size_t> places_;
};

}  // namespace corescope
