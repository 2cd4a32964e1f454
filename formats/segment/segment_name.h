#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/model/time.h"

namespace corescope {

inline constexpr std::string_view kSegmentExtension = ".cseg";
/// These follow a segment's name in those of the files beside it: its source lines, and its spikes.
inline constexpr std::string_view kLinesExtension = ".lines";
inline constexpr std::string_view kSpikesExtension = ".spikes";
/// What a fleet needs to know of the segment, and an empty file that says that it has been shipped.
inline constexpr std::string_view kDigestExtension = ".digest";
inline constexpr std::string_view kSentExtension = ".sent";
/// A segment with such a file is near a notable spike, and outlives the others.
inline constexpr std::string_view kKeepExtension = ".keep";
/// The files that are deleted with their segment.
inline constexpr std::array kExtensionsBeside = {kLinesExtension, kSpikesExtension, kDigestExtension,
                                                 kSentExtension, kKeepExtension};
/// A folder that is being shipped has a file of the first name. In the second, the recorder lists the
/// segments that it had to delete before they were sent, a name on each line.
inline constexpr std::string_view kShippingFile = "shipping";
inline constexpr std::string_view kNeverSentFile = "never-sent";
/// This follows the name of any file that a user has written notes on.
inline constexpr std::string_view kNotesExtension = ".notes.json";

/// The name of a recorder's segment, such as "20261225T140307Z-000042.cseg".
std::string segment_name(WallTime start, uint64_t sequence);

/// The sequence number, if `name` is exactly what `segment_name` makes.
std::optional<uint64_t> sequence_in_name(std::string_view name);

}  // namespace corescope
