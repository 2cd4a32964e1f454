#include "analysis/counters/marks.h"

#include <algorithm>
#include <mutex>

namespace corescope {

std::vector<WallMark> marks_in(const Inquiry& inquiry, WallInterval span) {
  std::vector<WallMark> marks;
  std::mutex mutex;
  inquiry.for_each_segment({span.start - 5s, span.end + 5s}, [&](const Segment& segment) {
    std::vector<Mark> stored = segment.reader.read_marks(inquiry.damage_sink(segment));
    const std::scoped_lock lock(mutex);
    for (Mark& mark : stored) {
      if (const WallTime time = segment.clock.to_wall(mark.time); span.contains(time))
        marks.push_back({time, mark.source, mark.level, std::move(mark.text)});
    }
  });
  std::ranges::stable_sort(marks, {}, &WallMark::time);
  return marks;
}

}  // namespace corescope
