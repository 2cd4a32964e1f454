#pragma once

#include <functional>
#include <optional>
#include <string>

#include "formats/model/time.h"

namespace corescope {

struct ImportOptions {
  std::string kallsyms;
  std::string symfs;
  /// When the first sample of the first file was taken, for files with no wall clock.
  std::optional<WallTime> start_time;
  uint64_t first_sequence = 1;
  /// Takes a file's name, the bytes read so far, and its size or 0.
  std::function<void(const std::string&, uint64_t, uint64_t)> progress;
};

}  // namespace corescope
