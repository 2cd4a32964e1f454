#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/model/samples.h"
#include "formats/model/segment_header.h"

namespace corescope {

using TrackFilter = std::function<bool(CpuId, EventId)>;
using TrackVisitor = std::function<void(const Track&)>;

/// Also moves each time in `block` to the value that a reader will get, so that summaries agree with samples.
/// `known_stacks` is the number of stacks that earlier blocks have defined.
std::string encode_samples(Block& block, const SegmentHeader& header, size_t known_stacks);

/// Decodes only the tracks that are wanted. Ids are not checked against the dictionary. Samples of a kind
/// that only a later release knows are left out, and the result has a gap for each run of them.
std::vector<Gap> decode_samples(std::string_view bytes, MonoInterval span, const SegmentHeader& header,
                                const TrackFilter& wanted, const TrackVisitor& visit);

std::string encode_gaps(std::span<const Gap> gaps);
std::vector<Gap> decode_gaps(std::string_view bytes);

std::string encode_degradations(std::span<const Degradation> list);
std::vector<Degradation> decode_degradations(std::string_view bytes);

}  // namespace corescope
