#pragma once

// Makes recordings: of segments where they lie, of other files by importing them, and of a later moment.

#include <memory>
#include <string>
#include <vector>

#include "analysis/recording/recording.h"

namespace corescope {

// Each tells `warn`, which may be empty, of the recording's notes, and throws if nothing is readable.

/// A folder of segments or one segment is read in place. Anything else is imported.
Recording open_recording(const std::vector<std::string>& paths, const ImportOptions& options = {},
                         const NoteSink& warn = {});

/// Only the newest segments of a folder, now and when it is refreshed.
Recording open_newest(const std::string& folder, size_t segments, const NoteSink& warn);

/// Only these segments of a folder. `earlier` is of some of the same, or null.
Recording open_chosen(std::string folder, const std::vector<std::string>& files, const Recording* earlier);

/// Of segments that are open already, and stay open with it. `earlier` is of some of the same, or null.
Recording open_held(std::string name, std::vector<std::shared_ptr<const File>> files,
                    const Recording* earlier, const NoteSink& warn);

/// Only these segments, which are some of those of `origin`.
Recording open_part(const RecordingOrigin& origin, const std::vector<std::string>& files,
                    const NoteSink& warn);

enum class Changes : uint8_t {
  /// What a recorder does. This is cheap enough to look for each second.
  growth,
  /// Also a sealed segment that was damaged, mended, replaced or symbolized, and one that now opens.
  any,
};

/// The recording as it is now, which shares the cache of `earlier`; null if nothing has changed.
std::shared_ptr<const Recording> refreshed(const Recording& earlier, Changes changes, const NoteSink& warn);

}  // namespace corescope
