#include "cli/follower/keep_marks.h"

#include <unistd.h>

#include "formats/bytes/output_file.h"
#include "formats/segment/segment_name.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// The epoch if there is no mark, or an empty one that a user has made.
WallTime kept_until(const Segment& segment) {
  const File mark = File::open_regular(segment.reader.path() + std::string(kKeepExtension));
  const int64_t seconds = mark ? parse_number<int64_t>(trimmed(mark.read_at(0, 32))).value_or(0) : 0;
  return WallTime(std::clamp<int64_t>(seconds, 0, kMaxTime / 1s) * 1s);
}

void keep_until(const Segment& segment, WallTime until) {
  if (kept_until(segment) >= until) return;
  const std::string& path = segment.reader.path();
  write_beside(path, kKeepExtension, fmt::format("{}\n", ceil_to(until, 1s).time_since_epoch() / 1s));
  // Retention may have been quicker.
  if (::access(path.c_str(), F_OK) != 0) ::unlink((path + std::string(kKeepExtension)).c_str());
}

}  // namespace

void keep_around(const Recording& recording, WallInterval spike) {
  const WallInterval kept{spike.start - kKeptAroundSpike, spike.end + kKeptAroundSpike};
  for (const Segment& segment : recording.segments()) {
    if (segment.span.overlaps(kept)) keep_until(segment, kept.end);
  }
}

void carry_marks_on(const Recording& recording) {
  WallTime until;
  for (const Segment& segment : recording.segments()) {
    if (segment.span.start < until) keep_until(segment, until);
    until = kept_until(segment);
  }
}

}  // namespace corescope
