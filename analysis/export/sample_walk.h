#pragma once

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"

namespace corescope {

struct WalkedSample {
  CpuId cpu{};
  EventId event{};
  Sample sample;
};

enum class WalkedEvents : uint8_t { selected, all };

/// Visits a segment's matching samples block by block, each block in time order across its CPUs.
void walk_samples(const Inquiry& inquiry, const Segment& segment, Query query, WalkedEvents events,
                  const std::function<void(MonoInterval block, std::span<const WalkedSample>)>& visit);

}  // namespace corescope
