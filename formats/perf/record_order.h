#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/model/time.h"

namespace corescope {

/// Puts the records of a perf.data file in time order. perf writes them ring by ring, in rounds, and nothing
/// after the end of a round is older than the newest record before the end of the round before.
class RecordOrder {
 public:
  explicit RecordOrder(std::function<void(std::string_view)> take) : take_(std::move(take)) {}

  /// Records of the same time keep their order.
  void add(MonoTime time, std::string_view record);
  void end_round();
  void finish() { release(MonoTime::max()); }

 private:
  struct Held {
    MonoTime time;
    uint32_t offset = 0;
    uint32_t size = 0;
  };

  void release(MonoTime until);

  std::function<void(std::string_view)> take_;
  std::vector<Held> held_;
  std::string bytes_;
  std::string spare_;
  MonoTime newest_;
  MonoTime newest_of_last_round_;
};

}  // namespace corescope
