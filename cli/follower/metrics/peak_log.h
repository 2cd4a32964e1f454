#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

/// The busiest second of the busiest core in some time.
struct CorePeak {
  double share = 0;
  CpuId cpu{};
};

/// Gives each asker the highest peak that it has not been given, so that two scrapers both see a spike.
class PeakLog {
 public:
  void add(MonoTime now, CorePeak peak);
  /// A new asker gets that of the last minute. With nothing new it is the latest again, unless that is stale.
  std::optional<CorePeak> ask(MonoTime now, const std::string& asker);

 private:
  std::deque<std::pair<MonoTime, CorePeak>> peaks_;
  std::map<std::string, MonoTime> asked_at_;
};

}  // namespace corescope
