#include "analysis/waits/timeouts.h"

namespace corescope {
namespace {

/// A thread that times out more often than this runs on a timer, unless it is trying to take a mutex.
constexpr size_t kMostTimeouts = 3;

bool goes_on_in(const SeenWait& earlier, const SeenWait& later) {
  constexpr Nanos kLongestBreak = 20ms;
  return earlier.has_timed_out && earlier.tid == later.tid && earlier.place == later.place &&
         later.span.start - earlier.span.end < std::min(kLongestBreak, earlier.span.length() / 10);
}

/// All pieces but the last have timed out.
SeenWait joined(std::span<const SeenWait> pieces) {
  const SeenWait& first = pieces.front();
  SeenWait wait = pieces.back();
  wait.stored.span.start -= wait.span.start - first.span.start;
  wait.span.start = first.span.start;
  for (const SeenWait& piece : pieces.first(pieces.size() - 1)) wait.stored.weight += piece.stored.weight;
  wait.stored.lead = first.stored.lead;
  wait.stored.began_earlier = first.stored.began_earlier;
  wait.stored.is_at_home = first.stored.is_at_home;
  wait.stored.is_away = first.stored.is_away;
  return wait;
}

/// PostgreSQL, for one, wakes after a second to look for a deadlock, and then waits on.
bool is_one_wait(std::span<const SeenWait> pieces) {
  const SeenWait& last = pieces.back();
  if (pieces.size() < 2 || pieces.size() > kMostTimeouts + 1) return false;
  return last.stored.is_open ? last.span.length() > pieces[pieces.size() - 2].span.length() * 5 / 4
                             : !last.has_timed_out;
}

/// HotSpot, for one, tries a monitor again every second. A survey reports no such piece before it is overdue,
/// so the last one is missing from a recording that still grows.
SeenWait joined_attempts(std::span<const SeenWait> pieces, WallTime end) {
  const SeenWait& last = pieces.back();
  SeenWait wait = joined(pieces);
  // The recorder takes each piece for a sleep of its own, and so comes to think that the thread lives here.
  wait.stored.is_at_home = false;
  const Nanos unseen = std::max(0ns, end - last.span.end);
  if (!last.has_timed_out || unseen > 2 * last.span.length()) return wait;
  wait.span.end += unseen;
  wait.stored.span.end += unseen;
  wait.stored.weight += unseen;
  wait.stored.queued = 0ns;
  wait.stored.is_open = true;
  wait.stored.waker.reset();
  wait.waker_tid = -1;
  return wait;
}

}  // namespace

void join_timeouts(std::vector<SeenWait>& waits, WallTime end) {
  std::vector<SeenWait> whole;
  whole.reserve(waits.size());
  for (std::span<const SeenWait> rest = waits; !rest.empty();) {
    size_t count = 1;
    while (count < rest.size() && goes_on_in(rest[count - 1], rest[count])) ++count;
    const std::span<const SeenWait> pieces = rest.first(count);
    rest = rest.subspan(count);
    if (count > 1 && pieces.front().takes_a_mutex) {
      whole.push_back(joined_attempts(
          pieces, !rest.empty() && rest.front().tid == pieces.front().tid ? WallTime::max() : end));
    } else if (is_one_wait(pieces)) {
      whole.push_back(joined(pieces));
    } else {
      whole.insert(whole.end(), pieces.begin(), pieces.end());
    }
  }
  waits = std::move(whole);
}

}  // namespace corescope
