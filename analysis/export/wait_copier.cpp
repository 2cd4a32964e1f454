#include "analysis/export/wait_copier.h"

#include "analysis/query/sample_filter.h"
#include "analysis/waits/wait_window.h"

namespace corescope {
namespace {

/// A wait that ends this much later may still have begun in the selection.
constexpr Nanos kLatestEnd = 60s;

}  // namespace

void WaitCopier::read_from(const Segment& segment) {
  const DamageSink report = inquiry_.damage_sink(segment);
  const StoredWaits stored =
      segment.reader.read_waits(segment.clock.to_mono(query_.span), report, inquiry_.stop);
  const WaitOrigin origin{&segment, inquiry_.dictionary(segment, segment.span.end, query_.shows_interpreter)};
  const SampleFilter filter(inquiry_, segment, query_, *origin.dictionary);
  const Dictionary source = segment.reader.read_dictionary(segment.reader.span().end, report);
  const SourceLines source_lines = segment.reader.read_lines(report);
  NameCopier copier(source, source_lines, names_, lines_);
  const Nanos shift = segment.clock.offset() - clock_.offset();
  for (ThreadWait wait : stored.list) {
    if (!filter.matches(wait.waiter) || !query_.has_cpu(wait.cpu)) continue;
    const std::pair key(origin.thread(wait.waiter.thread).tid, wait.span.start);
    open_.erase(key);
    wait.span = {std::max(wait.span.start + shift, MonoTime()), std::max(wait.span.end + shift, MonoTime())};
    if (wait.is_open) {
      open_[key] = copier.copy(wait);
    } else {
      ahead_.push_back(copier.copy(wait));
    }
  }
  std::ranges::stable_sort(ahead_, {}, [](const ThreadWait& wait) { return wait.span.end; });
  for (const auto& [time, losses] : stored.losses) {
    losses_.emplace_back(time.start + shift, losses);
    has_left_out_ = has_left_out_ || losses.threads != 0;
  }
}

WaitRecords WaitCopier::take_before(MonoTime time) {
  const std::vector<Segment>& segments = inquiry_.recording.segments();
  const bool is_last = time == MonoTime::max();
  for (; next_segment_ < segments.size(); ++next_segment_) {
    const Segment& segment = segments[next_segment_];
    if (!is_last && segment.span.start >= clock_.to_wall(time)) break;
    if (segment.header().has_waits() &&
        segment.span.overlaps(
            {query_.span.start, query_.span.end + (has_left_out_ ? kLatestEndOfLeftOut : kLatestEnd)}))
      inquiry_.read_segment(segment, [&] { read_from(segment); });
  }
  WaitRecords records;
  for (; !ahead_.empty() && ahead_.front().span.end < time; ahead_.pop_front())
    records.list.push_back(ahead_.front());
  for (; !losses_.empty() && losses_.front().first < time; losses_.pop_front()) {
    const WaitLosses& losses = losses_.front().second;
    records.losses = {records.losses.time + losses.time, std::max(records.losses.threads, losses.threads)};
  }
  if (!is_last) return records;
  for (auto& [key, wait] : std::exchange(open_, {})) {
    // Its recorder has stopped, and a reader would take it for open until the extract ends.
    wait.is_open = wait.span.end + 1ms >= clock_.to_mono(query_.span.end);
    records.list.push_back(wait);
  }
  return records;
}

}  // namespace corescope
