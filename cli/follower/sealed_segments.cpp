#include "cli/follower/sealed_segments.h"

#include <unistd.h>

#include "analysis/explain/notable.h"
#include "cli/follower/keep_marks.h"
#include "cli/follower/recent_segments.h"
#include "fleet/digests/host_folder.h"
#include "formats/bytes/output_file.h"
#include "formats/segment/segment_name.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

/// `history` is some hours that end with `sealed`, which are the segments that are new since the last call:
/// one, unless they are very short or the recorder has just started. One that a crash has cut short counts as
/// sealed. A restart may bring the same segment again.
void on_segments_sealed(const FollowerOptions& options, const Inquiry& history,
                        std::span<const Segment> sealed) {
  const Recording& recording = history.recording;
  if (options.keeps_spikes && has_enough_history(recording, recording.span())) {
    // A spike at the very end of the segment before is judged anew, now that the rest of it is there.
    const WallInterval recent{sealed.front().span.start - 1s, sealed.back().span.end};
    const SpikeReport survey = survey_spikes(history, host_query(recording, recording.span()), 0s);
    for (const Cause& incident : notable_incidents(survey.spikes, {})) {
      if (incident.spike.span.overlaps(recent)) keep_around(recording, incident.spike.span);
    }
  }
  if (options.keeps_spikes) carry_marks_on(recording);
  keep_settled_digests(options.folder);
}

bool is_deleted(const std::string& path) { return ::access(path.c_str(), F_OK) != 0; }

/// Retention may delete a segment while a file beside it is being written.
void remove_orphans(const Recording& recording) {
  for (const Segment& segment : recording.segments()) {
    if (!is_deleted(segment.reader.path())) continue;
    for (const std::string_view extension : kExtensionsBeside)
      ::unlink((segment.reader.path() + std::string(extension)).c_str());
  }
}

void remove_abandoned_parts(const std::string& folder, std::span<const std::string> names) {
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (OutputFile::is_abandoned(path)) ::unlink(path.c_str());
  }
}

std::optional<Recording> readable_history(const std::string& folder, std::span<const SegmentFile> files) {
  try {
    return open_history(folder, files);
  } catch (const Error&) {
    // They have been deleted, or a crash left no block in them. Whoever reads the folder is told of that.
    return std::nullopt;
  }
}

}  // namespace

void follow_sealed_segments(const FollowerOptions& options, uint64_t first, uint64_t last) {
  const std::vector<std::string> names = list_folder(options.folder);
  remove_abandoned_parts(options.folder, names);
  std::vector<SegmentFile> files = segment_files(names);
  std::erase_if(files, [last](const SegmentFile& file) { return file.sequence > last; });
  const std::optional<Recording> history = readable_history(options.folder, files);
  if (!history) return;
  const std::vector<Segment>& segments = history->segments();
  const auto fresh = std::ranges::find_if(
      segments, [first](const Segment& segment) { return segment.header().sequence >= first; });
  try {
    if (fresh != segments.end()) on_segments_sealed(options, Inquiry(*history), {fresh, segments.end()});
  } catch (const Error& error) {
    if (!is_deleted(segments.back().reader.path()))
      print_warning(fmt::format("the spikes of {} may not be kept: {}", files.back().name, error.what()));
  }
  remove_orphans(*history);
}

}  // namespace corescope
