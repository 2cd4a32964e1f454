#pragma once

#include <map>

#include "analysis/notes/note.h"
#include "formats/model/time.h"

namespace corescope {

/// Finds the times of a file that lie far from most others, as one with a garbled digit does.
class StrayTimes {
 public:
  /// In any order, and on the file's own clock.
  void add(MonoTime time);
  /// `are_dates` says that the file writes its times as dates, and not as seconds.
  void report(bool are_dates, const NoteSink& warn) const;

 private:
  struct Cluster {
    MonoTime first;
    MonoTime last;
    uint64_t count = 0;
  };

  std::map<int64_t, Cluster> days_;
};

/// "100.250000", as `perf script` prints it.
std::string seconds_text(MonoTime time);

}  // namespace corescope
