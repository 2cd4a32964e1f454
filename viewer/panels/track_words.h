// What the timeline says of its rows, and of what lies in them.
#pragma once

#include "viewer/panels/track_painting.h"

namespace corescope {

struct RowWords {
  std::string title;
  std::string tag;  ///< At the right of the title: a number, or its part in the incident.
  std::vector<std::string> details;
};

RowWords words_of(const TrackRow& row);
/// "waits for a lock, 2.9 s".
std::string pause_label(const Timeline& timeline, const TrackPause& pause);
void show_hit_tooltip(const TrackScene& scene, const TrackHit& hit);

}  // namespace corescope
