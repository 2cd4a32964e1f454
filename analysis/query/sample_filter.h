#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/query/query.h"
#include "analysis/query/thread_choice.h"
#include "analysis/reading/inquiry.h"

namespace corescope {

/// A query, evaluated once for each thread and each stack of one segment.
class SampleFilter {
 public:
  SampleFilter(const Inquiry& inquiry, const Segment& segment, const Query& query);
  /// Only for `matches`, of all that `dictionary` has.
  SampleFilter(const Inquiry& inquiry, const Segment& segment, const Query& query,
               const Dictionary& dictionary);

  /// The query's event as this segment describes it; null if the segment does not have it.
  const EventInfo* event() const { return event_ ? &segment_.header().events[index_of(*event_)] : nullptr; }

  bool wants_track(CpuId cpu, EventId event) const { return event == event_ && query_.has_cpu(cpu); }
  bool in_span(const Sample& sample) const { return span_.contains(sample.time); }

  /// Everything but CPU, event and time.
  bool matches(const Sample& sample) const {
    return query_.kinds[index_of(sample.kind)] && threads_.allows(index_of(sample.thread)) &&
           stacks_.allows(index_of(sample.stack));
  }

  bool matches(ThreadStack task) const {
    return threads_.allows(index_of(task.thread)) && stacks_.allows(index_of(task.stack));
  }

  /// Visits the wanted tracks of the blocks that overlap the query's span.
  void read_tracks(const TrackVisitor& visit) const { read_tracks(inquiry_.stop, visit); }
  void read_tracks(const std::stop_token& stop, const TrackVisitor& visit) const;

 private:
  struct Verdicts {
    std::vector<uint8_t> by_id;
    bool otherwise = true;  ///< With no restriction, and for ids that damage has made unknown.

    bool allows(size_t id) const { return id < by_id.size() ? by_id[id] != 0 : otherwise; }
  };

  void judge_threads(const Dictionary& dictionary);
  void judge_stacks(const Dictionary& dictionary);

  const Inquiry& inquiry_;
  const Segment& segment_;
  const Query& query_;
  MonoInterval span_;
  std::optional<EventId> event_;
  Verdicts threads_;
  Verdicts stacks_;
};

}  // namespace corescope
