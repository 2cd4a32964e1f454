#include "analysis/sources/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <filesystem>

#include "analysis/sources/opening.h"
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

void check_addition(const Recording& existing, const Recording& added, const NoteSink& warn) {
  check_one_timeline(existing.latest_header(), added.latest_header());
  if (added.events().empty() && !added.span().overlaps(existing.span())) {
    const TimeStyle style{absl::UTCTimeZone(), existing.has_wall_clock()};
    warn({fmt::format("{} covers {}, which is outside the recording's {}", added.path(),
                      style.range(added.span(), 0), style.range(existing.span(), 0)),
          Remedy::give_zone});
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

/// With `may_share`, a folder that a recorder has locked is no obstacle.
File make_and_lock(const std::string& folder, bool may_share, Additions& additions) {
  std::filesystem::path made;
  for (const std::filesystem::path& part : std::filesystem::path(folder)) {
    made /= part;
    if (::mkdir(made.c_str(), 0700) == 0) additions.paths.push_back(made);
  }
  File lock = File::open(folder, O_RDONLY | O_DIRECTORY);
  if (!lock)
    throw Refusal(Remedy::give_writable_folder, "cannot import into {}: {}", folder, errno_text(errno));
  if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && !may_share)
    throw Refusal(Remedy::give_other_folder, "a recorder is writing to {}", folder);
  return lock;
}

}  // namespace

Recording import_into_folder(const std::vector<std::string>& paths, const std::string& folder,
                             ImportOptions options, const NoteSink& warn) {
  const std::vector<std::string> existing = segments_in(folder);
  for (const std::string& name : list_folder(folder))
    options.first_sequence = std::max(options.first_sequence, sequence_in_name(name).value_or(0) + 1);
  const auto earlier =
      existing.empty() ? nullptr : std::make_unique<Recording>(open_recording({folder}, {}, warn));
  if (earlier && earlier->has_wall_clock()) options.recording_start = earlier->span().start;
  Recording imported = open_recording(paths, options, warn);
  if (earlier) check_addition(*earlier, imported, warn);

  Additions additions;
  // Samples beside a recorder's own would be added up. Counters only lie beside them.
  const File lock = make_and_lock(folder, imported.events().empty(), additions);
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
  return imported;
}

}  // namespace corescope
