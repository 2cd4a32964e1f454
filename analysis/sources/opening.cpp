#include "analysis/sources/opening.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <map>

#include "analysis/import/import.h"
#include "analysis/sources/placing.h"
#include "formats/segment/framing.h"
#include "formats/segment/segment_name.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

using OriginKind = RecordingOrigin::Kind;

/// The files that can be read where they are; none if the path must be imported.
std::vector<std::string> stored_files(const RecordingOrigin& origin) {
  const std::string& path = origin.path;
  if (path == "-") return {};
  const File file = File::open_regular(path);
  if (file && (path.ends_with(kSegmentExtension) || file.read_at(0, kSegmentMagic.size()) == kSegmentMagic))
    return {path};
  std::vector<std::string> files = segments_in(path);
  if (files.size() > origin.most_segments)
    files.erase(files.begin(), files.end() - static_cast<ptrdiff_t>(origin.most_segments));
  return files;
}

std::vector<std::string> held_files(const RecordingOrigin& origin) {
  std::vector<std::string> paths;
  std::ranges::transform(origin.held, std::back_inserter(paths), &File::own_path);
  return paths;
}

/// The segments of some files, of which those that an earlier recording has are not read again.
class SegmentOpener {
 public:
  SegmentOpener(const RecordingOrigin& origin, const Recording* earlier, Changes changes)
      : origin_(origin), is_refresh_(earlier != nullptr), changes_(changes) {
    if (earlier == nullptr) return;
    for (const Segment& segment : earlier->segments()) known_[segment.reader.path()] = &segment;
  }

  void open(const std::vector<std::string>& files) {
    for (const std::string& file : files) {
      const std::string& name = origin_.kind == OriginKind::stored ? file : origin_.path;
      try {
        const Segment* const known = unchanged(file);
        segments_.push_back(known != nullptr ? known : &opened_.emplace_back(Segment::open(file, name)));
        if (const auto lines = origin_.lines.find(file); lines != origin_.lines.end() && known == nullptr)
          opened_.back().reader.take_lines_from(lines->second);
      } catch (const Error& error) {
        if (!is_recorders_doing(file, file == files.back(), error.what()))
          failures_.emplace_back(printable(name), error.what());
      }
    }
  }

  bool has_changed() const { return !opened_.empty() || segments_.size() != known_.size(); }
  bool has_failures() const { return !failures_.empty(); }

  Recording recording(std::vector<Note> notes, const NoteSink& warn) const {
    if (segments_.empty()) refuse();
    const size_t said = notes.size();
    for (const auto& [file, cause] : failures_)
      notes.emplace_back(fmt::format("{} is left out: {}", file, cause));
    std::vector<Segment> segments;
    segments.reserve(segments_.size());
    for (const Segment* segment : segments_) segments.push_back(*segment);
    std::ranges::move(place_segments(segments, origin_), std::back_inserter(notes));
    if (warn) std::for_each(notes.begin() + static_cast<ptrdiff_t>(said), notes.end(), warn);
    return {origin_, std::move(segments), std::move(notes)};
  }

 private:
  /// Its oldest segment may just have been deleted, and its newest may have no block yet.
  bool is_recorders_doing(const std::string& file, bool is_last, std::string_view cause) const {
    if (!is_refresh_ || (is_last && segments_.empty())) return false;
    if (cause == errno_text(ENOENT)) return true;
    const WallTime written(File::open(file, O_PATH).status().st_mtim.tv_sec * 1s);
    return is_last && !known_.contains(file) && cause != errno_text(EACCES) &&
           written > std::chrono::system_clock::now() - 1min;
  }

  const Segment* unchanged(const std::string& file) const {
    const auto known = known_.find(file);
    if (known == known_.end()) return nullptr;
    const Segment& segment = *known->second;
    if (changes_ == Changes::growth && segment.reader.sealed()) return &segment;
    // What looked like damage or a missing footer may have been a read that failed.
    if (changes_ == Changes::any && (!segment.damage.empty() || !segment.reader.sealed())) return nullptr;
    return segment.stamp == stamp_of(file) ? &segment : nullptr;
  }

  [[noreturn]] void refuse() const {
    const auto& [file, cause] = failures_.front();
    if (cause == errno_text(EACCES))
      throw Error("cannot read {}: {}; {}", file, cause, kPrivateRecordingAdvice);
    throw Refusal(Remedy::give_segments, "cannot read {}: {}", file, cause);
  }

  const RecordingOrigin& origin_;
  bool is_refresh_;
  Changes changes_;
  std::map<std::string_view, const Segment*> known_;
  std::deque<Segment> opened_;
  std::vector<const Segment*> segments_;
  std::vector<std::pair<std::string, std::string>> failures_;
};

Recording open_files(const RecordingOrigin& origin, const std::vector<std::string>& files,
                     const Recording* earlier, std::vector<Note> notes, const NoteSink& warn) {
  SegmentOpener opener(origin, earlier, Changes::any);
  opener.open(files);
  return opener.recording(std::move(notes), warn);
}

}  // namespace

Recording open_recording(const std::vector<std::string>& paths, const ImportOptions& options,
                         const NoteSink& warn) {
  RecordingOrigin origin{.path = paths.front()};
  if (const auto files = paths.size() == 1 ? stored_files(origin) : std::vector<std::string>();
      !files.empty())
    return open_files(origin, files, nullptr, {}, warn);

  std::vector<Note> notes;
  ImportedFiles made = import_files(paths, options, [&](const Note& note) {
    if (std::ranges::count(notes, note) != 0) return;
    notes.push_back(note);
    if (warn) warn(note);
  });
  origin.kind = OriginKind::imported;
  origin.sources = std::move(made.sources);
  origin.import_options = options;
  origin.import_options.progress = nullptr;
  for (File& file : made.segments) origin.held.push_back(std::make_shared<File>(std::move(file)));
  return open_files(origin, held_files(origin), nullptr, std::move(notes), warn);
}

Recording open_newest(const std::string& folder, size_t segments, const NoteSink& warn) {
  const RecordingOrigin origin{.path = folder, .most_segments = segments};
  const std::vector<std::string> files = stored_files(origin);
  if (files.empty()) throw Refusal(Remedy::give_segments, "{} holds no segment", folder);
  return open_files(origin, files, nullptr, {}, warn);
}

Recording open_chosen(std::string folder, const std::vector<std::string>& files, const Recording* earlier) {
  if (files.empty()) throw Refusal(Remedy::give_segments, "{} holds no segment", folder);
  RecordingOrigin origin{.path = std::move(folder)};
  // As for held segments, the cache is dropped with the oldest.
  if (earlier != nullptr && earlier->segments().front().reader.path() == files.front())
    origin.cache = earlier->origin().cache;
  return open_files(origin, files, earlier, {}, {});
}

Recording open_held(std::string name, std::vector<std::shared_ptr<const File>> files,
                    const Recording* earlier, const NoteSink& warn) {
  RecordingOrigin origin{.kind = OriginKind::in_memory, .path = std::move(name), .held = std::move(files)};
  // The cache is dropped with the oldest segment, since such a recording is read for days and should stay
  // small.
  if (earlier != nullptr && earlier->origin().held.front() == origin.held.front())
    origin.cache = earlier->origin().cache;
  return open_files(origin, held_files(origin), earlier, {}, warn);
}

Recording open_part(const RecordingOrigin& origin, const std::vector<std::string>& files,
                    const NoteSink& warn) {
  return open_files(origin, files, nullptr, {}, warn);
}

std::shared_ptr<const Recording> refreshed(const Recording& earlier, Changes changes, const NoteSink& warn) {
  if (earlier.origin().kind != OriginKind::stored) return nullptr;
  const std::vector<std::string> files = stored_files(earlier.origin());
  if (files.empty()) return nullptr;
  SegmentOpener opener(earlier.origin(), &earlier, changes);
  opener.open(files);
  const bool may_warn_otherwise =
      changes == Changes::any && (opener.has_failures() || !earlier.notes().empty());
  return opener.has_changed() || may_warn_otherwise ? std::make_shared<Recording>(opener.recording({}, warn))
                                                    : nullptr;
}

}  // namespace corescope
