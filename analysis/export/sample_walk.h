#pragma once

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"

namespace corescope {

struct WalkedSample {
  CpuId cpu{};
  EventId event{};
  Sample sample;
  bool matches = true;
};

enum class WalkedEvents : uint8_t { selected, all };
/// What becomes of the samples of the selected CPUs and time that do not match.
enum class Unmatched : uint8_t { skipped, visited };

/// Visits a segment's matching samples block by block, each block in time order across its CPUs.
void walk_samples(const Inquiry& inquiry, const Segment& segment, Query query, WalkedEvents events,
                  const std::function<void(MonoInterval block, std::span<const WalkedSample>)>& visit,
                  Unmatched unmatched = Unmatched::skipped);

}  // namespace corescope
