#include "cli/follower/live_search.h"

#include <ranges>

#include "cli/follower/recent_segments.h"

namespace corescope {
namespace {

/// After a long pause of the follower, no more than this is made up for.
constexpr Nanos kLongestTail = 5min;
/// A spike may show only when its waits are stored, or when some more of the usual has followed it.
constexpr Nanos kLatestShowing = 6s;
/// One that reaches this near to an end of the search may go on beyond it.
constexpr Nanos kEdge = 500ms;
/// One that goes on is told from this length on. Before, it is too early to name its function.
constexpr Nanos kLeastOngoing = 1500ms;
/// Enough to reach all of the history from the tail.
constexpr Nanos kAllHistory = 24h;

/// Since the last restart. What was under way at that may have gone on for long, and is no news.
WallTime start_of_last_run(const Recording& recording) {
  WallTime start = recording.segments().back().span.start;
  for (const Segment& segment : recording.segments() | std::views::reverse) {
    if (segment.span.end + kEdge < start) break;
    start = segment.span.start;
  }
  return start;
}

}  // namespace

bool LiveSearch::is_news(const Spike& spike, WallInterval window) const {
  const bool is_ripe = spike.span.end < window.end - kEdge || spike.span.length() >= kLeastOngoing;
  return is_ripe && spike.span.start >= std::max(since_, window.start + kEdge) &&
         spike.span.end > searched_until_ - kLatestShowing;
}

// Only its cause counts. That it holds up a program which was told of is no reason to keep quiet about it.
bool LiveSearch::is_told(const Cause& incident) { return told_.recognise(incident.spike).has_value(); }

std::vector<Spike> LiveSearch::uncounted(std::span<const Spike> spikes, WallInterval window,
                                         std::span<const HookRun> hooks) {
  const auto ledger = [this](const Spike& spike) -> SpikeLedger& {
    return spike.is_waiting() ? counted_waiting_ : counted_running_;
  };
  std::vector<Spike> fresh;
  for (const Spike& spike : spikes) {
    if (is_news(spike, window) && !ledger(spike).recognise(spike) && !is_own_work(spike, hooks))
      fresh.push_back(spike);
  }
  for (const Spike& spike : fresh) ledger(spike).add(spike);
  return fresh;
}

std::vector<Cause> LiveSearch::candidates(std::span<const Spike> spikes, WallInterval window,
                                          std::span<const HookRun> hooks) {
  std::vector<Cause> incidents = notable_incidents(spikes, hooks);
  // The hours before may have been calmer than this minute.
  for (const Spike& spike : spikes) {
    if (spike.is_one_of_many && window.end >= restless_until_ && !is_own_work(spike, hooks))
      incidents.push_back({spike});
  }
  std::vector<Cause> found;
  for (Cause& incident : incidents) {
    if (is_told(incident) || !is_news(incident.spike, window)) continue;
    // What was like many others at first may outgrow them.
    const std::optional<Nanos> judged = judged_.recognise(incident.spike);
    if (!judged || 2 * incident.spike.span.length() >= 3 * *judged) found.push_back(std::move(incident));
  }
  return found;
}

SpikeNews LiveSearch::look(const Inquiry& tail, const std::function<Recording()>& history,
                           std::span<const HookRun> hooks) {
  const WallTime end = tail.recording.span().end;
  const WallInterval window{std::max({start_of_last_run(tail.recording), needs_from(), end - kLongestTail}),
                            end};
  SpikeNews news;
  if (end <= searched_until_ || !has_enough_history(tail.recording, window)) return news;
  news.was_searched = true;
  const std::vector<Spike> spikes = survey_spikes(tail, host_query(tail.recording, window), 0s).spikes;
  const std::vector<Cause> doubtful = candidates(spikes, window, hooks);
  if (!doubtful.empty()) {
    const Recording& hours = news.history.emplace(history());
    const SpikeReport report = find_spikes(Inquiry(hours), host_query(hours, window), kAllHistory);
    if (std::ranges::any_of(report.spikes, &Spike::is_one_of_many)) restless_until_ = end + kTailLength;
    for (Cause& incident : notable_incidents(report.spikes, hooks)) {
      if (!is_told(incident) && is_news(incident.spike, window))
        news.incidents.push_back(std::move(incident));
    }
  }
  for (const Cause& incident : doubtful) {
    // One that has just ended is judged once more, when the waits that it caused have been stored.
    const Nanos since_its_end = end - incident.spike.span.end;
    if (since_its_end < kEdge || since_its_end >= kLatestShowing / 2) judged_.add(incident.spike);
  }
  for (const Cause& incident : news.incidents) {
    told_.add(incident.spike);
    for (const Spike& other : incident.related) {
      // Whoever only had to share a CPU with it can still have an incident of its own.
      if (!other.is_in_queue() && begin_together(other.span, incident.spike.span)) told_.add(other);
    }
  }
  news.spikes = uncounted(spikes, window, hooks);
  searched_until_ = end;
  for (SpikeLedger* ledger : {&counted_running_, &counted_waiting_, &judged_})
    ledger->forget_before(end - kTailLength / 2);
  told_.forget_before(end - kLongestTail);
  return news;
}

void LiveSearch::shift(Nanos by) {
  since_ += by;
  searched_until_ += by;
  restless_until_ += by;
  for (SpikeLedger* ledger : {&counted_running_, &counted_waiting_, &told_, &judged_}) ledger->shift(by);
}

}  // namespace corescope
