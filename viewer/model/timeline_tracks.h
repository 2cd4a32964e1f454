#pragma once

#include "viewer/model/background_job.h"
#include "viewer/model/live_recording.h"
#include "viewer/model/navigation.h"
#include "viewer/model/track_list.h"

namespace corescope {

class Document;

/// The timeline's rows, how far they are scrolled, and the tracks of those in sight.
class TimelineTracks {
 public:
  /// Beyond so many, the threads that did least get no row.
  static constexpr size_t kMostThreads = 10'000;

  TimelineTracks(const NoteSink& warn, const std::function<void()>& wake);

  /// Once a frame while the timeline is shown, with the columns and the lines that it has room for.
  void update(const Document& document, size_t columns, int lines);
  /// The ticks are what a zoom waits for. The waits follow.
  bool is_reading_ticks() const { return tracks_.busy(); }
  bool is_reading_waits() const { return waits_.busy(); }

  /// Null until there is one. It may be of an earlier view.
  std::shared_ptr<const Timeline> timeline() const;
  std::string error() const { return answer_ ? answer_->error : ""; }
  /// Null unless the timeline has waits.
  const TimelineWaits* waits() const { return answer_ ? answer_->request.timeline.waits.get() : nullptr; }
  /// Why they could not be read; empty if they could.
  std::string error_of_waits() const;
  /// True if the thread is known to have waited for more than half of that time.
  bool mostly_waited(const NamedThread& thread, WallInterval span) const;
  /// Null while it is being read.
  const TimelineTrack* track_of(const TrackRow& row) const;
  /// Those that the cause names, which tracks keep in sight.
  const std::vector<std::string>& telling_functions() const { return telling_functions_; }

  const std::vector<TrackRow>& rows() const { return rows_; }
  /// The first so many lines are pinned rows, which do not scroll.
  int fixed_lines() const;
  /// Of the others, those in these lines.
  std::span<const TrackRow> rows_between(double top, double bottom) const;
  std::span<const TrackRow> fixed_rows() const;
  int height() const { return rows_.empty() ? 0 : rows_.back().bottom(); }
  const TrackChoices& choices() const { return choices_; }
  /// The rows follow in the next update.
  TrackChoices& change_choices();
  /// Gives the thread that woke a row's own an open row below that one, in sight.
  void show_waker(const TrackRow& waiter, const NamedThread& waker);
  /// For a selection that is made in the timeline: the rows stay in their order.
  void keep_order_for(const Selection& selection) { own_selection_ = selection; }

  double scroll = 0;  ///< In lines.

 private:
  using Ranking = std::shared_ptr<const std::vector<NamedThread>>;
  struct Request {
    RecordingPtr recording;
    TimelineRequest timeline;
    Ranking ranking;

    bool operator==(const Request&) const = default;
  };
  struct Result {
    Timeline timeline;
    std::vector<ContainerThreads> containers;
    /// The request's, and then the threads that it lacks. So tracks keep their places from one zoom to the
    /// next.
    Ranking ranking;
  };
  struct WaitsRequest {
    Question question;
    Nanos shortest{};

    bool operator==(const WaitsRequest&) const = default;
  };
  using TracksJob = BackgroundJob<Request, Result>;

  void rank(const Document& document);
  void take_answer();
  void arrange(const Document& document);
  std::shared_ptr<const TimelineWaits> waits_for(const Document& document, const Query& query);
  void ask(const Document& document, size_t columns);

  std::optional<Selection> own_selection_;
  /// The answers that the ranking and the cast were taken from.
  std::shared_ptr<const void> ranked_by_, cast_by_;
  Ranking ranking_;
  std::vector<CastMember> cast_;
  std::vector<std::string> telling_functions_;
  std::vector<CpuId> cpus_;

  TrackChoices choices_;
  TrackRoom room_;
  /// What else the rows were made for.
  std::optional<std::pair<Query, TrackOwners>> arranged_for_;
  std::vector<TrackRow> rows_;
  std::optional<RowKey> to_reveal_;

  Request asked_;
  Nanos asked_column_{};
  std::shared_ptr<const TracksJob::Answer> answer_;
  CellCache cells_;
  TracksJob tracks_;
  BackgroundJob<WaitsRequest, TimelineWaits> waits_;
  /// Fills the cache for zooming out.
  BackgroundJob<Request, bool> ahead_;
};

}  // namespace corescope
