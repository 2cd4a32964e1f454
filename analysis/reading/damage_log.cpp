#include "analysis/reading/damage_log.h"

#include <algorithm>

namespace corescope {

DamageLog::DamageLog(const Recording& recording, NoteSink warn)
    : recording_(recording), warn_(std::move(warn)) {}

void DamageLog::add(const Segment& segment, const Damage& damage) {
  const Note note = describe_damage(segment, damage);
  const bool was_known = std::ranges::count(recording_.notes(), note) != 0;
  const std::scoped_lock lock(mutex_);
  segments_.insert(&segment);
  if (was_known && damage.gaps.empty()) return;
  for (const auto& [cpu, reason, span, samples] : gaps_of_damage(segment, damage))
    gaps_.emplace(span.start, span.end, cpu, reason, samples);
  if (!was_known && notes_.insert(note).second && warn_) warn_(note);
}

std::vector<WallGap> DamageLog::gaps(WallInterval span) const {
  const std::scoped_lock lock(mutex_);
  std::vector<WallGap> found;
  for (const auto& [start, end, cpu, reason, samples] : gaps_) {
    if (span.overlaps({start, end})) found.push_back({cpu, reason, {start, end}, samples});
  }
  return found;
}

std::vector<Note> DamageLog::notes() const {
  const std::scoped_lock lock(mutex_);
  return {notes_.begin(), notes_.end()};
}

bool DamageLog::has_any_in(const Segment& segment) const {
  const std::scoped_lock lock(mutex_);
  return segments_.contains(&segment);
}

}  // namespace corescope
