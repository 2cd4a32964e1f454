#include "formats/perf/record_order.h"

#include <algorithm>
#include <utility>

namespace corescope {

void RecordOrder::add(MonoTime time, std::string_view record) {
  held_.push_back({time, static_cast<uint32_t>(bytes_.size()), static_cast<uint32_t>(record.size())});
  bytes_ += record;
  newest_ = std::max(newest_, time);

  // Old files have no rounds.
  constexpr size_t kMostHeldBytes = size_t{256} << 20;
  if (bytes_.size() < kMostHeldBytes) return;
  std::ranges::stable_sort(held_, {}, &Held::time);
  release(held_[held_.size() / 2].time);
}

void RecordOrder::end_round() { release(std::exchange(newest_of_last_round_, newest_)); }

void RecordOrder::release(MonoTime until) {
  std::ranges::stable_sort(held_, {}, &Held::time);
  size_t kept = 0;
  for (const Held held : held_) {
    const std::string_view record = std::string_view(bytes_).substr(held.offset, held.size);
    if (held.time <= until) {
      take_(record);
    } else {
      held_[kept++] = {held.time, static_cast<uint32_t>(spare_.size()), held.size};
      spare_ += record;
    }
  }
  held_.resize(kept);
  bytes_.swap(spare_);
  spare_.clear();
}

}  // namespace corescope
