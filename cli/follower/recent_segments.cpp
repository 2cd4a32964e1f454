#include "cli/follower/recent_segments.h"

#include <absl/time/time.h>

#include "analysis/explain/notable.h"
#include "analysis/sources/opening.h"
#include "formats/segment/segment_name.h"

namespace corescope {
namespace {

/// This bounds the work where segments are very short.
constexpr size_t kMostOpenedSegments = 400;

WallTime time_in_name(const std::string& name) {
  absl::Time time = absl::UnixEpoch();
  absl::ParseTime("%Y%m%dT%H%M%SZ", name.substr(0, name.find('-')), &time, nullptr);
  return absl::ToChronoTime(time);
}

/// How many of the last have begun after `time`.
size_t count_after(std::span<const SegmentFile> files, WallTime time) {
  const std::string name = segment_name(time, 0);
  return static_cast<size_t>(std::find_if(files.rbegin(), files.rend(),
                                          [&name](const SegmentFile& file) { return file.name < name; }) -
                             files.rbegin());
}

Recording open_last(const std::string& folder, std::span<const SegmentFile> files, size_t count,
                    const Recording* earlier) {
  std::vector<std::string> paths;
  for (const SegmentFile& file : files.last(std::min({count, files.size(), kMostOpenedSegments})))
    paths.push_back(folder + "/" + file.name);
  return open_chosen(folder, paths, earlier);
}

}  // namespace

std::vector<SegmentFile> segment_files(std::span<const std::string> names) {
  std::vector<SegmentFile> files;
  for (const std::string& name : names) {
    if (!name.ends_with(kSegmentExtension)) continue;
    if (const auto sequence = sequence_in_name(name)) files.push_back({*sequence, name});
  }
  std::ranges::sort(files, {}, &SegmentFile::sequence);
  return files;
}

Recording open_history(const std::string& folder, std::span<const SegmentFile> files) {
  // Short segments are searched in groups from the first on. So that stays the same for an hour, or no kept
  // search would fit.
  const WallTime since =
      floor_to((files.empty() ? WallTime() : time_in_name(files.back().name)) - kNotableHistory, 1h);
  return open_last(folder, files, count_after(files, since), nullptr);
}

Recording open_since(const std::string& folder, std::span<const SegmentFile> files, WallTime since,
                     const Recording* earlier) {
  // A name has only whole seconds, and the newest file may have no block yet.
  return open_last(folder, files, std::max<size_t>(2, count_after(files, since - 1s) + 1), earlier);
}

Query host_query(const Recording& recording, WallInterval span) {
  return {span, recording.latest_header().first_event()};
}

}  // namespace corescope
