#include "recorder/storage/retention.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "formats/segment/framing.h"
#include "formats/segment/segment_name.h"

namespace corescope {

DiskSpace disk_space_at(const std::string& folder) {
  struct statvfs disk{};
  if (::statvfs(folder.c_str(), &disk) != 0) return {};
  return {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
}

Retention::Retention(std::string folder, RetentionPolicy policy,
                     std::function<DiskSpace(const std::string&)> measure)
    : folder_(std::move(folder)), policy_(policy), measure_(std::move(measure)) {
  std::multimap<uint64_t, Segment> found;
  for (const std::string& name : list_folder(folder_)) {
    const auto sequence = sequence_in_name(name);
    if (!sequence) continue;
    next_sequence_ = std::max(next_sequence_, *sequence + 1);
    const File file = File::open_regular(folder_ + "/" + name, O_NOFOLLOW);
    // A crash can leave a file with less than its magic.
    if (!file || !kSegmentMagic.starts_with(file.read_at(0, kSegmentMagic.size()))) continue;
    found.emplace(*sequence, Segment{name, file.size(), WallTime(file.status().st_mtim.tv_sec * 1s), false});
  }
  for (auto& [sequence, segment] : found) {
    size_ += segment.size;
    segments_.push_back(std::move(segment));
  }
}

void Retention::add_finished(const std::string& name, uint64_t size, WallTime ended) {
  segments_.push_back({name, size, ended, true});
  size_ += size;
}

void Retention::erase(const std::deque<Segment>::iterator& segment) {
  const uint64_t before = measure_(folder_).available;
  for (const std::string_view extension : {std::string_view(), kLinesExtension, kSpikesExtension})
    ::unlink((folder_ + "/" + segment->name + std::string(extension)).c_str());
  const uint64_t after = measure_(folder_).available;
  if (after < before + (segment->size / 2)) {
    if (owed_ == 0) highest_available_ = after;
    owed_ += segment->size;
  }
  size_ -= segment->size;
  segments_.erase(segment);
}

bool Retention::delete_oldest() {
  if (segments_.empty()) return false;
  erase(segments_.begin());
  return true;
}

uint64_t Retention::shortfall(uint64_t growth) {
  const DiskSpace disk = policy_.min_free == 0 ? DiskSpace{} : measure_(folder_);
  if (disk.size == 0) return 0;
  // Only a new high pays: space that others take and give back is not ours.
  owed_ -= std::min(owed_, disk.available - std::min(disk.available, highest_available_));
  highest_available_ = std::max(highest_available_, disk.available);
  const uint64_t needed = policy_.min_free.value_or(std::min<uint64_t>(disk.size / 20, 256 << 20)) + growth;
  return needed - std::min(needed, disk.available);
}

bool Retention::keep_floor(uint64_t growth, WallTime now) {
  uint64_t missing = shortfall(growth);
  // Others' writes can hide that the space came back, so it is not waited for without end.
  if (owed_since_ && now - *owed_since_ > patience_) {
    owed_ = 0;
    patience_ *= 2;
  }
  if (owed_ == 0) owed_since_.reset();
  if (missing == 0) patience_ = kFreeingTime;
  // Someone else is filling the disk, which is an incident: the newest finished segment shows how it began.
  for (; missing > owed_ && segments_.size() > 1; missing = shortfall(growth)) delete_oldest();
  if (owed_ != 0 && !owed_since_) owed_since_ = now;
  // Space that is owed is written into only as long as it may be on its way.
  return missing == 0 || (missing <= owed_ && now - *owed_since_ <= kFreeingTime);
}

bool Retention::make_room(uint64_t live_size, uint64_t growth, WallTime now) {
  while (size_ + live_size > policy_.max_size && delete_oldest()) {
  }
  for (;;) {
    const auto oldest = std::ranges::partition_point(
        segments_, [this](const Segment& segment) { return !policy_.max_age && !segment.of_this_run; });
    if (oldest == segments_.end() || now - oldest->ended <= policy_.max_age.value_or(kDefaultMaxAge)) break;
    erase(oldest);
  }
  return keep_floor(growth, now);
}

}  // namespace corescope
