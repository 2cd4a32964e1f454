#include "answers/notebook.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "formats/bytes/file.h"
#include "formats/segment/segment_name.h"
#include "formats/text/printable.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr int kNotebookVersion = 1;
/// The file is read whole for each question. This is room for thousands of the longest notes.
constexpr uint64_t kMaxNotebookBytes = 16 << 20;

struct NotebookFile {
  std::vector<UserNote> notes;
  /// Notes that came inside an extract, which never changes, and that the user has removed since.
  std::vector<UserNote> removed;
};

/// Empty if the recording is no file.
std::string notebook_path(const Recording& recording) {
  if (recording.origin().kind == RecordingOrigin::Kind::in_memory || recording.path() == "-") return {};
  std::error_code ignored;
  // Every link to a recording leads to the same notes.
  const std::filesystem::path path = std::filesystem::canonical(recording.path(), ignored);
  if (std::filesystem::is_directory(path, ignored))
    return (path / "corescope").string() + std::string(kNotesExtension);
  return std::filesystem::is_regular_file(path, ignored) ? path.string() + std::string(kNotesExtension) : "";
}

UserNote as_stored(UserNote note) {
  note.text = printable(trimmed(note.text));
  std::ranges::sort(note.cpus);
  std::ranges::sort(note.tids);
  return note;
}

Json stored_notes_json(std::span<const UserNote> notes) {
  Json list = Json::array();
  for (const UserNote& note : notes) {
    list.push_back({{"start_ns", note.span.start.time_since_epoch().count()},
                    {"end_ns", note.span.end.time_since_epoch().count()},
                    {"cpus", note.cpus},
                    {"tids", note.tids},
                    {"text", note.text}});
  }
  return list;
}

/// Throws `MalformedData`, or an exception of the JSON library.
std::vector<UserNote> stored_notes_in(const Json& list) {
  const auto number = [](const Json& value, int64_t lowest, int64_t highest) {
    if (!value.is_number_integer() || value.get<int64_t>() < lowest || value.get<int64_t>() > highest)
      throw MalformedData("a note has an impossible time, CPU or thread");
    return value.get<int64_t>();
  };
  const auto time = [&](const Json& value) { return WallTime(Nanos(number(value, 0, kMaxTime.count()))); };
  std::vector<UserNote> notes;
  for (const Json& entry : list.get_ref<const Json::array_t&>()) {
    UserNote note{.span = {time(entry.at("start_ns")), time(entry.at("end_ns"))},
                  .text = entry.at("text").get<std::string>()};
    for (const Json& cpu : entry.at("cpus")) note.cpus.push_back(id_at<CpuId>(number(cpu, 0, kMaxCpus - 1)));
    for (const Json& tid : entry.at("tids"))
      note.tids.push_back(static_cast<Pid>(number(tid, -1, INT32_MAX)));
    notes.push_back(as_stored(std::move(note)));
  }
  return notes;
}

/// The library copies a value by recursion, so deep nesting would overflow the stack.
Json shallow_json(const std::string& text) {
  constexpr int kDeepest = 8;
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > kDeepest) throw MalformedData("it is nested too deeply");
    return true;
  });
}

NotebookFile parse_notebook(const File& file, const std::string& path) {
  const auto damaged = [&path](std::string_view cause) {
    return Error("the notes in {} are damaged ({}); mend the file, or move it away", printable(path),
                 shortened(printable(cause), 160));
  };
  if (file.size() > kMaxNotebookBytes) throw damaged("the file is too large");
  const std::optional<std::string> text = file.read_rest();
  if (!text)
    throw Error("cannot read the notes in {}: {}; check its disk", printable(path), errno_text(errno));
  // The first writer makes an empty file, to have something to lock.
  if (text->empty()) return {};
  try {
    const Json whole = shallow_json(*text);
    if (whole.at("version") != kNotebookVersion)
      throw Error("the notes in {} are of another version; use the corescope that wrote them",
                  printable(path));
    return {stored_notes_in(whole.at("notes")), stored_notes_in(whole.value("removed", Json::array()))};
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  } catch (const MalformedData& error) {
    throw damaged(error.what());
  }
}

std::vector<UserNote> notes_in_segments(const Recording& recording) {
  std::vector<UserNote> notes;
  for (const Segment& segment : recording.segments()) {
    if (!segment.header().facts.contains(kNotesFact)) continue;
    try {
      std::ranges::move(stored_notes_in(shallow_json(segment.header().fact(kNotesFact))),
                        std::back_inserter(notes));
    } catch (const std::exception&) {
      throw Error("the notes inside {} are damaged; extract it again", printable(segment.name));
    }
  }
  return notes;
}

[[noreturn]] void refuse_notebook(const std::string& path) {
  throw Error("cannot write the notes in {}: {}; get permission, or copy the recording to a folder of yours",
              printable(path), errno_text(errno));
}

/// The folder's own lock is the recorder's, so writers of notes lock the file.
File locked_notebook(const std::string& path) {
  for (;;) {
    File file = File::open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (!file) refuse_notebook(path);
    if (!S_ISREG(file.status().st_mode))
      throw Error("{} is no regular file, and cannot hold notes; move it away", printable(path));
    if (::flock(file.descriptor(), LOCK_EX) != 0 && errno != EINTR) refuse_notebook(path);
    // The writer that held the lock has replaced the file.
    if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0 &&
        File::open(path, O_PATH | O_NOFOLLOW).status().st_ino == file.status().st_ino)
      return file;
  }
}

/// Notes tell what a recording holds, so they get its owner, and no reader that one of its files lacks.
void guard_like(const Recording& recording, const File& file) {
  std::vector<std::string> paths = recording.origin().sources;
  if (!recording.is_imported()) {
    for (const Segment& segment : recording.segments()) paths.push_back(segment.reader.path());
  }
  std::vector<struct stat> parts;
  for (const std::string& path : paths) {
    if (const File part = File::open(path, O_PATH)) parts.push_back(part.status());
  }
  if (parts.empty()) return;
  // Only root may give a file away, but its owner may choose among their own groups.
  if (::fchown(file.descriptor(), parts.back().st_uid, parts.back().st_gid) != 0)
    std::ignore = ::fchown(file.descriptor(), static_cast<uid_t>(-1), parts.back().st_gid);
  const gid_t group = file.status().st_gid;
  mode_t mode = 0666;
  for (const struct stat& part : parts) {
    const bool is_public = (part.st_mode & 0044) == 0044;
    mode &= part.st_gid == group ? part.st_mode : (is_public ? 0644 : 0600);
  }
  ::fchmod(file.descriptor(), mode | 0600);
}

/// Readers take no lock, so they must find the old file or the new one whole, also after a crash.
void replace_notebook(const Recording& recording, const std::string& path, const NotebookFile& book) {
  Json whole{{"version", kNotebookVersion}, {"notes", stored_notes_json(book.notes)}};
  if (!book.removed.empty()) whole["removed"] = stored_notes_json(book.removed);
  const std::string text = json_text(whole);
  if (text.size() > kMaxNotebookBytes) throw Error("{} is full; remove some notes", printable(path));
  std::string partial = std::filesystem::path(path).replace_filename(".corescope-notes-XXXXXX");
  const File file(::mkostemp(partial.data(), O_CLOEXEC));
  if (!file) refuse_notebook(path);
  guard_like(recording, file);
  if (file.write_all(text) && ::fsync(file.descriptor()) == 0 && ::rename(partial.c_str(), path.c_str()) == 0)
    return;
  const int cause = errno;
  ::unlink(partial.c_str());
  errno = cause;
  refuse_notebook(path);
}

void change_notebook(const Recording& recording, const std::function<void(NotebookFile&)>& change) {
  const std::string path = notebook_path(recording);
  if (path.empty())
    throw Error("this recording is no file, so notes have no place beside it; extract or import it first");
  const File lock = locked_notebook(path);
  NotebookFile book = parse_notebook(lock, path);
  change(book);
  replace_notebook(recording, path, book);
}

bool has_note(std::span<const UserNote> notes, const UserNote& note) {
  return std::ranges::find(notes, note) != notes.end();
}

}  // namespace

std::vector<UserNote> read_notebook(const Recording& recording) {
  NotebookFile book;
  std::error_code ignored;
  if (const std::string path = notebook_path(recording); std::filesystem::exists(path, ignored)) {
    const File file = File::open_regular(path);
    if (!file)
      throw Error("cannot read the notes in {}: {}; get permission, or move the file away", printable(path),
                  errno_text(errno));
    book = parse_notebook(file, path);
  }
  for (UserNote& note : notes_in_segments(recording)) {
    if (!has_note(book.removed, note) && !has_note(book.notes, note)) book.notes.push_back(std::move(note));
  }
  std::ranges::stable_sort(book.notes, {}, [](const UserNote& note) { return note.span.start; });
  return std::move(book.notes);
}

void add_note(const Recording& recording, const UserNote& note) {
  const UserNote stored = as_stored(note);
  if (stored.text.empty()) throw UsageError("the note has no text; write what you have found");
  if (note.text.size() > kMaxNoteBytes)
    throw UsageError("the note has {} bytes, and the limit is {}; shorten it", note.text.size(),
                     kMaxNoteBytes);
  // A note that could not be read back would make the whole file damaged.
  stored_notes_in(stored_notes_json({&stored, 1}));
  change_notebook(recording, [&stored](NotebookFile& book) {
    if (!has_note(book.notes, stored)) book.notes.push_back(stored);
  });
}

void remove_note(const Recording& recording, const UserNote& note) {
  const UserNote stored = as_stored(note);
  const bool is_inside = has_note(notes_in_segments(recording), stored);
  change_notebook(recording, [&](NotebookFile& book) {
    std::erase(book.notes, stored);
    if (is_inside && !has_note(book.removed, stored)) book.removed.push_back(stored);
  });
}

std::vector<UserNote> notes_about(std::vector<UserNote> notes, const Query& query) {
  const auto meet = [](const auto& one, const auto& other) {
    return one.empty() || other.empty() || std::ranges::find_first_of(one, other) != one.end();
  };
  std::erase_if(notes, [&](const UserNote& note) {
    return (!note.span.overlaps(query.span) && !query.span.contains(note.span.start)) ||
           !meet(note.cpus, query.cpus) || !meet(note.tids, query.tids);
  });
  return notes;
}

std::string notes_as_fact(std::span<const UserNote> notes) { return json_line(stored_notes_json(notes)); }

}  // namespace corescope
