#include "recorder/storage/retention.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "formats/segment/framing.h"
#include "formats/segment/lines_section.h"
#include "formats/segment/segment_name.h"

namespace corescope {

Retention::Retention(std::string folder, RetentionPolicy policy)
    : folder_(std::move(folder)), policy_(policy) {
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
  ::unlink((folder_ + "/" + segment->name).c_str());
  ::unlink((folder_ + "/" + segment->name + std::string(kLinesExtension)).c_str());
  size_ -= segment->size;
  segments_.erase(segment);
}

bool Retention::delete_oldest() {
  if (segments_.empty()) return false;
  erase(segments_.begin());
  return true;
}

bool Retention::has_free(uint64_t growth) const {
  struct statvfs disk{};
  if (policy_.min_free == 0 || ::statvfs(folder_.c_str(), &disk) != 0 || disk.f_blocks == 0) return true;
  const uint64_t floor =
      policy_.min_free.value_or(std::min<uint64_t>(disk.f_blocks * disk.f_frsize / 20, 256 << 20));
  return disk.f_bavail * disk.f_frsize >= floor + growth;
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
  // Someone else is filling the disk, which is an incident: the newest finished segment shows how it began.
  while (!has_free(growth)) {
    if (segments_.size() <= 1) return false;
    delete_oldest();
  }
  return true;
}

}  // namespace corescope
