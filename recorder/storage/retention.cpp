#include "recorder/storage/retention.h"

#include <absl/container/flat_hash_set.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "formats/segment/framing.h"
#include "formats/segment/segment_name.h"

namespace corescope {
namespace {

/// Segments that are spared past their age are looked at again this often, since one may have been sent.
constexpr Nanos kOverdueInterval = 1min;

bool note_never_sent(const std::string& folder, const std::string& name) {
  const File list = File::open(fmt::format("{}/{}", folder, kNeverSentFile),
                               O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600);
  return list && list.write_all(name + "\n");
}

}  // namespace

DiskSpace disk_space_at(const std::string& folder) {
  struct statvfs disk{};
  if (::statvfs(folder.c_str(), &disk) != 0) return {};
  return {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
}

Retention::Retention(std::string folder, RetentionPolicy policy,
                     std::function<DiskSpace(const std::string&)> measure, WarningSink warn)
    : folder_(std::move(folder)), policy_(policy), measure_(std::move(measure)), warn_(std::move(warn)) {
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
  count_digests(segments_.size());
}

void Retention::add_finished(const std::string& name, uint64_t size, WallTime ended) {
  segments_.push_back({name, size, ended, true});
  size_ += size;
  // Even segments of a second get theirs within so many.
  constexpr size_t kAwaitingDigests = 300;
  count_digests(kAwaitingDigests);
}

void Retention::count_digests(size_t newest) {
  for (Segment& segment : segments_ | std::views::reverse | std::views::take(newest)) {
    struct stat digest{};
    if (segment.has_digest ||
        ::lstat(fmt::format("{}/{}{}", folder_, segment.name, kDigestExtension).c_str(), &digest) != 0)
      continue;
    segment.has_digest = true;
    segment.size += digest.st_size;
    size_ += digest.st_size;
  }
}

void Retention::read_marks() {
  const std::vector<std::string> listed = list_folder(folder_);
  const absl::flat_hash_set<std::string> names(listed.begin(), listed.end());
  const bool is_shipped = names.contains(std::string(kShippingFile));
  for (Segment& segment : segments_) {
    segment.is_kept = policy_.kept_share > 0 && names.contains(segment.name + std::string(kKeepExtension));
    // One that somebody else has deleted or renamed is not ours to lose.
    segment.is_unsent = is_shipped && names.contains(segment.name) &&
                        !names.contains(segment.name + std::string(kSentExtension));
  }
}

uint64_t Retention::kept_size() const {
  return static_cast<uint64_t>(policy_.kept_share * static_cast<double>(policy_.max_size));
}

void Retention::erase(const std::deque<Segment>::iterator& segment) {
  const std::string path = folder_ + "/" + segment->name;
  // First, so that no crash hides the loss. A full disk may take the line only afterwards.
  const bool is_noted = segment->is_unsent && note_never_sent(folder_, segment->name);
  const uint64_t before = measure_(folder_).available;
  ::unlink(path.c_str());
  for (const std::string_view extension : kExtensionsBeside)
    ::unlink((path + std::string(extension)).c_str());
  const uint64_t after = measure_(folder_).available;
  if (after < before + (segment->size / 2)) {
    if (owed_ == 0) highest_available_ = after;
    owed_ += segment->size;
  }
  if (segment->is_unsent) {
    const bool is_listed = is_noted || note_never_sent(folder_, segment->name);
    if (warn_) {
      warn_(fmt::format(
          "{} was deleted for lack of room before it was sent{}; check the shipper, or raise --max-size",
          path, is_listed ? "" : fmt::format(", and cannot be listed in {}", kNeverSentFile)));
    }
  }
  size_ -= segment->size;
  segments_.erase(segment);
}

void Retention::delete_one(size_t spared) {
  const std::ranges::subrange all(segments_.begin(), segments_.end() - static_cast<ptrdiff_t>(spared));
  const bool takes_unsent = std::ranges::all_of(all, &Segment::is_unsent);
  const auto may_go = [takes_unsent](const Segment& segment) { return takes_unsent || !segment.is_unsent; };
  const auto ordinary =
      std::ranges::find_if(all, [&](const Segment& segment) { return may_go(segment) && !segment.is_kept; });
  // A mark takes of the share only once it saves its segment. Otherwise the marks of the last days would push
  // out every older one.
  uint64_t saved = 0;
  for (const Segment& segment : std::ranges::subrange(all.begin(), ordinary))
    saved += may_go(segment) ? segment.size : 0;
  erase(ordinary == all.end() || saved > kept_size() ? std::ranges::find_if(all, may_go) : ordinary);
}

void Retention::expire(WallTime now) {
  const Nanos age = policy_.max_age.value_or(kDefaultMaxAge);
  const auto oldest = std::ranges::partition_point(
      segments_, [this](const Segment& segment) { return !policy_.max_age && !segment.of_this_run; });
  const auto young = std::find_if(oldest, segments_.end(),
                                  [&](const Segment& segment) { return now - segment.ended <= age; });
  const auto overdue = static_cast<size_t>(young - oldest);
  const bool is_recent = std::chrono::abs(now - expired_at_) < std::min(age, kOverdueInterval);
  if (overdue == 0 || (overdue == overdue_ && is_recent)) return;
  expired_at_ = now;
  overdue_ = 0;
  read_marks();
  uint64_t saved = 0;
  for (const Segment& segment : std::ranges::subrange(oldest, young))
    saved += segment.is_kept && !segment.is_unsent ? segment.size : 0;
  const ptrdiff_t first = oldest - segments_.begin();
  for (size_t turn = 0; turn < overdue; ++turn) {
    const auto segment = segments_.begin() + first + static_cast<ptrdiff_t>(overdue_);
    if (segment->is_unsent || (segment->is_kept && saved <= kept_size())) {
      ++overdue_;
    } else {
      saved -= segment->is_kept ? segment->size : 0;
      erase(segment);
    }
  }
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
  const auto must_delete = [&] { return missing > owed_ && segments_.size() > 1; };
  if (must_delete()) read_marks();
  for (; must_delete(); missing = shortfall(growth)) delete_one(/*spared=*/1);
  if (owed_ != 0 && !owed_since_) owed_since_ = now;
  // Space that is owed is written into only as long as it may be on its way.
  return missing == 0 || (missing <= owed_ && now - *owed_since_ <= kFreeingTime);
}

bool Retention::make_room(uint64_t live_size, uint64_t growth, WallTime now) {
  expire(now);
  const auto is_too_large = [&] { return size_ + live_size > policy_.max_size && !segments_.empty(); };
  if (is_too_large()) read_marks();
  while (is_too_large()) delete_one(/*spared=*/0);
  return keep_floor(growth, now);
}

}  // namespace corescope
