#pragma once

#include <string_view>
#include <vector>

#include "analysis/import/import_options.h"
#include "analysis/notes/note.h"
#include "formats/bytes/file.h"

namespace corescope {

/// What to say when the system denies access to a recording.
inline constexpr std::string_view kPrivateRecordingAdvice =
    "a recording is private to its owner, so use sudo or chown it";

struct ImportedFiles {
  std::vector<File> segments;
  std::vector<std::string> sources;
};

/// Turns recordings, profiles and logs into segments, in temporary files. A path may be "-" for standard
/// input, or a folder. Of a folder, the files of one kind are taken: the first that it has of segments,
/// perf.data, `perf script` text, sysstat logs, pprof and .cpuprofile.
ImportedFiles import_files(const std::vector<std::string>& paths, const ImportOptions& options,
                           const NoteSink& warn);

/// Throws if a path among them is not there.
void check_import_options(const ImportOptions& options);

/// The .cseg files of a folder, sorted.
std::vector<std::string> segments_in(const std::string& folder);
/// The same, of a folder whose names have been listed.
std::vector<std::string> segments_among(const std::string& folder, const std::vector<std::string>& names);

}  // namespace corescope
