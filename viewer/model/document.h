#pragma once

#include "answers/notebook.h"
#include "answers/selection/selection.h"
#include "viewer/model/axis_views.h"
#include "viewer/model/history.h"
#include "viewer/model/lane_order.h"
#include "viewer/model/navigation.h"
#include "viewer/model/playback.h"
#include "viewer/model/selection_views.h"
#include "viewer/model/timeline_tracks.h"
#include "viewer/model/view_options.h"

namespace corescope {

/// Empty if only a command can show it.
std::optional<Tab> tab_for(FurtherLook::View view);

/// An open recording, what the user has chosen in it, and the answers to that. It draws nothing. Once it is
/// made, all members are for the UI thread, and none waits for a query.
class Document {
 public:
  /// Selects what `typed` says, or else the most notable spike. `wake` is called on other threads when there
  /// is something new to show.
  Document(const std::string& path, const ImportOptions& import, const SelectionText& typed,
           ViewOptions view_options, const std::function<void()>& wake);

  /// Once a frame, before drawing: takes in the answers that have arrived.
  void update(Nanos elapsed);
  /// Every answer is in, and nothing moves.
  bool is_settled() const;
  bool is_moving() const { return shown_view_ != view || (playback_ && playback_->is_playing()); }

  const Recording& recording() const { return *recording_; }
  const RecordingPtr& snapshot() const { return recording_; }
  const LiveRecording& live() const { return live_; }
  WallInterval bounds() const { return recording_->span(); }
  const TimeStyle& style() const { return style_; }
  /// As --tz takes it; empty for local time.
  const std::string& zone() const { return zone_; }
  void set_zone(const std::string& zone);
  /// The command line that opens a window like this one, with its zooms and its baseline.
  std::string view_command() const;

  // Along the time axis. Each asks for what is drawn, and gives the latest answer, which may be of an earlier
  // view.
  Heat lanes(size_t columns);
  Heat seconds(const std::vector<CpuId>& cpus, WallInterval window, Nanos shortest_step = 0ns);
  Heat combined_seconds(WallInterval window);
  /// Null unless the view is close enough to tell ticks apart across `columns`.
  std::shared_ptr<const TicksJob::Answer> ticks(size_t columns);
  std::shared_ptr<const TracksJob::Answer> tracks();
  std::span<const WallMark> marks() const {
    return marks_ ? std::span(marks_->result) : std::span<const WallMark>();
  }
  /// Null while those of the filter are being sought.
  const std::shared_ptr<const SpikesJob::Answer>& spikes() const { return spikes_; }
  /// Of all CPUs in `view`, as far as they are known without reading it.
  const Caveats& view_caveats() const { return view_caveats_.caveats; }
  const LaneOrder& lane_order() const { return order_; }
  void sort_lanes(LaneSorting sorting);
  void toggle_pin(CpuId cpu);

  /// It glides after `view`.
  WallInterval shown_view() const { return shown_view_; }
  void zoom(WallTime anchor, double factor);
  /// The history gets the view before it, which it does not for a zoom or a pan.
  void jump_to(WallInterval span);
  void zoom_to_selection();
  /// With no gliding, as under a drag.
  void drag_view(Nanos distance) { shown_view_ = view = panned(view, distance, bounds()); }

  const std::optional<Selection>& selection() const { return selection_; }
  void select(Selection selection);
  /// One that a drag is still changing, which the history leaves out.
  void try_selection(Selection selection);
  void select_around(const Selection& cell);
  void select_spike(size_t place);
  /// Shows what a finding points to.
  void follow(const FurtherLook& look, Tab tab);
  /// The timeline gets a view in which the selection can be seen.
  void show_tab(Tab tab);
  /// Turns to the waiting layer or away from it, unless both states are shown.
  void show_waits(bool are_shown);
  void show_function(const std::string& name, FunctionPart part);
  /// The place of the selected spike in their list.
  std::optional<size_t> selected_spike() const;
  /// Selects the second of a typed time, and brings it into view. Throws if there is no such time.
  void go_to(const std::string& time);
  /// Brings the selection to the middle of the subsecond heatmaps, once it is known.
  void follow_selection() { following_ = true; }
  /// Selects it, and brings it into view.
  void go_to(Selection selection);
  void go_to_note(const UserNote& note) { go_to(Selection{note.cpus, note.span, note.tids}); }
  /// Moves the selection's threads into the filter, where more can be chosen.
  void keep_threads_as_filter();
  bool can_go(int steps) const { return history_.can_go(steps); }
  void go(int steps);

  /// Of the selection, or of the one before it while `is_selecting`. Each is null until there is one.
  const ProfilePtr& profile() const { return profile_; }
  std::shared_ptr<const BottomUpJob::Answer> bottom_up();
  /// The same without the choice of threads, for lists from which more can be chosen.
  const ProfilePtr& profile_of_all_threads() const { return of_all_threads_; }
  /// Both are of a name in the profile.
  std::shared_ptr<const SandwichJob::Answer> sandwich(uint32_t name);
  std::shared_ptr<const SourceJob::Answer> source(uint32_t name);
  DifferenceRequest difference_request() const;
  std::shared_ptr<const DifferenceJob::Answer> difference();
  /// Both are only ever of the selection itself. The second takes the place of the first in the waiting
  /// layer.
  std::shared_ptr<const ExplanationJob::Answer> explanation() const;
  std::shared_ptr<const WaitsJob::Answer> stuck_threads() const;
  bool is_selecting() const;
  /// The whole selection, also during a replay.
  Question question() const;

  /// While there is one, the profile is of its window.
  const std::optional<Playback>& playback() const { return playback_; }
  Playback& start_playback();
  void end_playback() { playback_.reset(); }

  TimelineTracks& timeline() { return timeline_; }

  /// In time order.
  const std::vector<UserNote>& notes() const { return notes_; }
  /// Both throw if the file of notes cannot be written. The first is on the selection.
  void add_note(const std::string& text);
  void remove_note(const UserNote& note);

  /// The kinds and the filters. Its CPUs and span are all of the recording's.
  Query filter;
  ViewOptions options;
  WallInterval view;
  CpuId chosen_cpu{};
  WallTime focus_time;
  /// What a difference is held against, in place of the usual.
  std::optional<Question> baseline;

 private:
  struct Place {
    Selection selection;
    Query filter;
    std::vector<std::string> focus;
    WallInterval view;
    CpuId chosen_cpu{};
  };
  struct AroundRequest {
    Question question;
    WallInterval cell;

    bool operator==(const AroundRequest&) const = default;
  };

  struct ViewCaveats {
    RecordingPtr recording;
    WallInterval view;
    Caveats caveats;
  };

  Question question_on(const std::vector<CpuId>& cpus) const;
  Question shown_question() const;
  Query filter_in(WallInterval span) const;
  Nanos tick_period() const;
  void apply_opening_options();
  void take_growth();
  void update_view_caveats();
  void seek_spikes();
  void choose_first_selection();
  void take_spike(const Spike& spike);
  void select_hottest(const HeatGrid& lanes);
  void show_time(WallInterval span);
  void update_history();
  void update_profiles();
  void update_selection(Nanos elapsed);

  LiveRecording live_;
  RecordingPtr recording_;
  std::string zone_;
  TimeStyle style_;
  WallInterval shown_view_;
  LaneOrder order_;
  bool needs_sorting_ = true;
  Heat lanes_;
  ViewCaveats view_caveats_;
  /// The pattern that `search_` was made for, and the valid RE2 that it means.
  std::string searched_, search_;

  std::optional<Selection> selection_;
  /// The recording as it was when the selection was made, so that its growth leaves the answers alone.
  RecordingPtr selected_in_;
  bool is_trying_ = false;
  /// Until the user selects something: the CPUs to find a spike on.
  std::optional<std::vector<CpuId>> seeking_on_;
  std::optional<AroundRequest> awaited_around_;
  bool following_ = true;
  History<Place> history_;
  bool has_jumped_ = false;
  std::vector<UserNote> notes_;
  std::optional<Playback> playback_;

  ProfilePtr profile_, of_all_threads_;
  std::shared_ptr<const MarksJob::Answer> marks_;
  std::shared_ptr<const SpikesJob::Answer> spikes_;
  std::optional<Question> spikes_asked_;
  BackgroundJob<AroundRequest, WallInterval> around_job_;
  AxisViews along_axis_;
  SelectionViews of_selection_;
  TimelineTracks timeline_;
};

}  // namespace corescope
