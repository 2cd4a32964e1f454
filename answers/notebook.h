// What a user has written about parts of a recording.
#pragma once

#include "analysis/recording/recording.h"
#include "answers/json/values.h"

namespace corescope {

/// An empty list stands for all CPUs, or all threads.
struct UserNote {
  WallInterval span;
  std::vector<CpuId> cpus;
  std::vector<Pid> tids;
  std::string text;  ///< Printable, once it has been stored.

  bool operator==(const UserNote&) const = default;
};

inline constexpr size_t kMaxNoteBytes = 4096;
/// The header fact in which an extract carries the notes of its time.
inline constexpr const char* kNotesFact = "notes";

/// In time order. Each of the three throws if the file is damaged or out of reach, and leaves it as it is.
std::vector<UserNote> read_notebook(const Recording& recording);
/// A note that is there already is not added again. Several processes may add and remove at once.
void add_note(const Recording& recording, const UserNote& note);
/// It is no failure if another window has removed it already.
void remove_note(const Recording& recording, const UserNote& note);

/// The notes that touch the query's time, CPUs and tids.
std::vector<UserNote> notes_about(std::vector<UserNote> notes, const Query& query);

/// The value of `kNotesFact`.
std::string notes_as_fact(std::span<const UserNote> notes);

}  // namespace corescope
