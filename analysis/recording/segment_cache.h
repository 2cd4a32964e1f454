#pragma once

#include <memory>
#include <string>
#include <utility>

#include "analysis/recording/recent_cache.h"
#include "analysis/recording/segment.h"

namespace corescope {

/// The parts of segments that many questions need. Only what was read whole is kept, and only while its file
/// is unchanged, so each call gives and reports what a first call would. Any thread may use it.
class SegmentCache {
 public:
  /// With its source lines. It holds at least what samples before `until` use.
  std::shared_ptr<const Dictionary> dictionary(const Segment& segment, WallTime until, bool shows_interpreter,
                                               const DamageSink& report);
  std::shared_ptr<const Summary> summary(const Segment& segment, Nanos step, const DamageSink& report);

 private:
  struct KeptDictionary {
    uint64_t stamp = 0;
    MonoTime until;
    Dictionary dictionary;
  };
  struct KeptSummary {
    uint64_t stamp = 0;
    Summary summary;
  };

  std::shared_ptr<const Dictionary> read_dictionary(const Segment& segment, MonoTime until,
                                                    bool shows_interpreter, const DamageSink& report);

  // By the path, so that an entry for a file that has grown takes the place of the earlier one.
  RecentCache<std::pair<std::string, bool>, KeptDictionary> dictionaries_{size_t{128} << 20};
  RecentCache<std::pair<std::string, Nanos>, KeptSummary> summaries_{size_t{96} << 20};
};

}  // namespace corescope
