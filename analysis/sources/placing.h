#pragma once

#include <vector>

#include "analysis/recording/recording.h"

namespace corescope {

/// Gives each segment its clock and its span, and sorts them by time. Returns what is wrong or doubtful in
/// them: damage, a stepped clock, a long silence, several hosts, or two that cover one time.
std::vector<Note> place_segments(std::vector<Segment>& segments, const RecordingOrigin& origin);

}  // namespace corescope
