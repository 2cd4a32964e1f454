#include "analysis/import/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <filesystem>

#include "analysis/recording/recording.h"
#include "formats/bytes/output_file.h"
#include "formats/segment/segment_name.h"
#include "formats/text/time_style.h"

namespace corescope {
namespace {

/// Takes back the files and the folder that were made, unless it is told to keep them. Ctrl-C waits for it.
class Additions {
 public:
  Additions() {
    sigset_t stopping;
    sigemptyset(&stopping);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stopping, number);
    ::sigprocmask(SIG_BLOCK, &stopping, &mask_);
  }
  Additions(const Additions&) = delete;
  ~Additions() {
    for (std::error_code ignored; !paths.empty(); paths.pop_back())
      std::filesystem::remove(paths.back(), ignored);
    ::sigprocmask(SIG_SETMASK, &mask_, nullptr);
  }

  std::vector<std::string> paths;

 private:
  sigset_t mask_{};
};

void check_addition(const Recording& existing, const Recording& added) {
  check_one_timeline(existing.latest_header(), added.latest_header());
  if (added.events().empty() && !added.span().overlaps(existing.span())) {
    const TimeStyle style{absl::UTCTimeZone(), existing.has_wall_clock()};
    added.warn(
        fmt::format("{} covers {}, which is outside the recording's {}; --tz names the zone of its times",
                    added.path(), style.range(added.span(), 0), style.range(existing.span(), 0)));
  }
  for (const Segment& segment : added.segments()) {
    const auto is_same = [&segment](const Segment& old) {
      return old.span == segment.span &&
             (!old.header().events.empty() ||
              old.header().fact("source") == segment.header().fact("source")) &&
             old.header().fact("hostname") == segment.header().fact("hostname") &&
             old.reader.read_totals([](const Damage&) {}) == segment.reader.read_totals([](const Damage&) {});
    };
    if (std::ranges::any_of(existing.segments(), is_same)) {
      const std::string source = segment.header().fact("source");
      throw Error("{} already holds the {} of {}; leave that out", existing.path(),
                  segment.header().events.empty() ? "counters" : "samples",
                  source.empty() ? added.path() : source);
    }
  }
}

File make_and_lock(const std::string& folder, Additions& additions) {
  std::filesystem::path made;
  for (const std::filesystem::path& part : std::filesystem::path(folder)) {
    made /= part;
    if (::mkdir(made.c_str(), 0700) == 0) additions.paths.push_back(made);
  }
  File lock = File::open(folder, O_RDONLY | O_DIRECTORY);
  if (!lock)
    throw Error("cannot import into {}: {}; give -o a folder that you may write to", folder,
                errno_text(errno));
  if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error("a recorder is writing to {}; give -o another folder", folder);
  }
  return lock;
}

}  // namespace

Overview import_into_folder(const std::vector<std::string>& paths, const std::string& folder,
                            ImportOptions options, const WarningSink& warn) {
  const std::vector<std::string> existing = segments_in(folder);
  for (const std::string& name : list_folder(folder))
    options.first_sequence = std::max(options.first_sequence, sequence_in_name(name).value_or(0) + 1);
  const auto earlier = existing.empty() ? nullptr : std::make_unique<Recording>(folder, warn);
  if (earlier && earlier->has_wall_clock()) options.recording_start = earlier->span().start;
  const Recording imported(paths, options, warn);
  if (earlier) check_addition(*earlier, imported);
  if (const std::string lacks = imported.lacking_views(); !lacks.empty()) warn(folder + ": " + lacks);
  Overview overview = build_overview(imported);

  Additions additions;
  const File lock = make_and_lock(folder, additions);
  uint64_t sequence = options.first_sequence;
  for (const Segment& segment : imported.segments()) {
    const std::string path = fmt::format("{}/{}", folder, segment_name(segment.span.start, sequence++));
    if (std::filesystem::exists(path)) throw Error("{} has appeared meanwhile; import again", path);
    OutputFile out(path, 0600);
    if (!File::open_regular(segment.reader.path()).read_pieces([&out](std::string_view piece) {
          out.write(piece);
        })) {
      throw Error("cannot read a temporary file: {}; check the disk of TMPDIR", errno_text(errno));
    }
    out.finish();
    additions.paths.push_back(path);
  }
  additions.paths.clear();
  return overview;
}

}  // namespace corescope
