#pragma once

#include <string>
#include <vector>

#include "formats/bytes/file.h"

namespace corescope {

/// Where the files of a recorded machine may be found on this one.
struct FileSearch {
  /// A copy of the recorded machine's root folder; may be empty.
  std::string symfs;

  /// The places for a program or library, with or without debug information, best first: the symfs, perf's
  /// cache in ~/.debug and this machine.
  std::vector<std::string> places_of(const std::string& path, const std::string& build_id) const;
  /// The first of them that has this build id.
  File open(const std::string& path, const std::string& build_id) const;
  /// A path below the symfs, or else on this machine.
  File open_any(const std::string& path) const;
};

/// The folder of a build in perf's cache.
std::string perf_cache_of(const std::string& build_id);

/// perf used to pad shorter ids with zeros. An empty id equals none.
bool is_same_build(std::string_view recorded, std::string_view found);

}  // namespace corescope
