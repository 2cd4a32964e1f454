// The parts of `Document` that keep the selection and its answers.
#include "analysis/views/hot_spot.h"
#include "viewer/model/document.h"

namespace corescope {

std::optional<Tab> tab_for(FurtherLook::View view) {
  using enum FurtherLook::View;
  if (view == stacks || view == waits) return Tab::flame;
  if (view == difference) return Tab::diff;
  return view == replay ? std::optional(Tab::timeline) : std::nullopt;
}

Question Document::question() const {
  if (!selection_) return question_on({});
  Question question{selected_in_, filter_in(selection_->span)};
  question.query.cpus = selection_->cpus;
  if (selection_->tids.empty()) return question;
  question.query = without_choice_of_threads(question.query);
  question.query.tids = selection_->tids;
  return question;
}

Question Document::shown_question() const {
  Question shown = question();
  shown.folding = options.folding;
  if (playback_) shown.query.span = playback_->window();
  return shown;
}

void Document::select_hottest(const HeatGrid& lanes) {
  const Query on = question_on(seeking_on_.value_or(std::vector<CpuId>())).query;
  HeatGrid candidates = lanes;
  for (size_t cell = 0; cell < lanes.cpus.size() * lanes.columns; ++cell) {
    if (!on.has_cpu(lanes.cpus[cell / lanes.columns])) candidates.cells[cell] = {};
  }
  if (const auto hottest = lanes.cells.empty() ? std::nullopt : hottest_place(candidates)) {
    // Threads that wait for one thing have left many CPUs.
    select_around({filter.wants_waits() ? on.cpus : std::vector{lanes.cpus[hottest->row]},
                   lanes.cell_span(hottest->column)});
  } else {
    select({on.cpus, bounds()});
  }
}

/// In a long recording, the hottest cell stands in until the spikes are known, or the user zooms or replays.
void Document::choose_first_selection() {
  const bool is_empty = !selection_ && !awaited_around_;
  if (!is_empty && (view != bounds() || playback_)) {
    seeking_on_.reset();
    return;
  }
  const std::vector<CpuId> cpus = seeking_on_.value_or(std::vector<CpuId>());
  const Query on = question_on(cpus).query;
  // Most spikes are of what ran.
  if (spikes_ && !filter.wants_waits()) {
    const std::vector<Spike>& spikes = spikes_->result.spikes;
    const auto first =
        std::ranges::find_if(spikes, [&on](const Spike& spike) { return on.has_cpu(spike.cpu); });
    // What made chosen threads slow may be a neighbour, which is not among their own spikes.
    if (on.chooses_threads() && (first == spikes.end() || !first->incident) && bounds().length() < 15min) {
      history_ = {};
      select({cpus, bounds()});
      return;
    }
    if (first != spikes.end()) {
      history_ = {};
      take_spike(*first);
      follow_selection();
      return;
    }
  }
  if (is_empty && (!lanes_.base || (!spikes_ && bounds().length() < 15min))) return;
  if (is_empty) select_hottest(lanes_.grid());
  seeking_on_ = spikes_ ? std::nullopt : std::optional(cpus);
}

void Document::update_history() {
  if (!selection_ || is_trying_) return;
  const Place here{*selection_, filter_in({}), options.focus, view, chosen_cpu};
  Place* const place = history_.current();
  const bool has_jumped = std::exchange(has_jumped_, false);
  if (place != nullptr && !has_jumped &&
      std::tie(place->selection, place->filter, place->focus) ==
          std::tie(here.selection, here.filter, here.focus)) {
    *place = here;
  } else {
    history_.visit(here);
  }
}

/// The two are shown together, so that they are of one selection.
void Document::update_profiles() {
  const Question shown = shown_question();
  of_selection_.profile.request(shown);
  if (!shown.query.chooses_threads()) {
    of_selection_.all_threads.cancel();
    profile_ = of_selection_.profile.answer();
    if (profile_ && !profile_->request.query.chooses_threads()) of_all_threads_ = profile_;
    return;
  }
  of_selection_.all_threads.request({shown.recording, without_choice_of_threads(shown.query)});
  if (of_selection_.all_threads.busy()) return;
  profile_ = of_selection_.profile.answer();
  if (!of_selection_.profile.busy()) of_all_threads_ = of_selection_.all_threads.answer();
}

void Document::update_selection(Nanos elapsed) {
  if (seeking_on_) choose_first_selection();
  if (const auto around = around_job_.answer(); around && around->request == awaited_around_) {
    auto seeking = std::move(seeking_on_);
    select(
        {around->request.question.query.cpus, around->error.empty() ? around->result : around->request.cell});
    seeking_on_ = std::move(seeking);
  }
  if (!selection_) return;
  if (!awaited_around_ && std::exchange(following_, false))
    focus_time = selection_->span.start + std::min<Nanos>(selection_->span.length() / 2, 20s);

  update_history();
  if (playback_ && !of_selection_.profile.busy() && !of_selection_.all_threads.busy())
    playback_->advance(elapsed);
  update_profiles();
  if (!is_selecting() && !is_trying_ && filter.wants_waits()) of_selection_.waits.request(question());
  if (!is_selecting() && !is_trying_ && recording_->has_times()) {
    of_selection_.explanation.request(question());
  } else if (!playback_) {
    of_selection_.explanation.cancel();
  }
}

bool Document::is_selecting() const {
  return awaited_around_ || !selection_ || !profile_ || profile_->part ||
         profile_->request != shown_question();
}

void Document::select(Selection selection) {
  seeking_on_.reset();
  awaited_around_.reset();
  playback_.reset();
  is_trying_ = false;
  if (!selection.cpus.empty() && !std::ranges::binary_search(selection.cpus, chosen_cpu))
    chosen_cpu = selection.cpus.front();
  if (selection_ && selection_ != selection) {
    options.focus.clear();
    options.function.clear();
  }
  selection_ = std::move(selection);
  selected_in_ = recording_;
}

void Document::try_selection(Selection selection) {
  select(std::move(selection));
  is_trying_ = true;
}

void Document::select_around(const Selection& cell) {
  seeking_on_.reset();
  if (!cell.cpus.empty()) chosen_cpu = cell.cpus.front();
  around_job_.request(awaited_around_.emplace(AroundRequest{question_on(cell.cpus), cell.span}));
}

void Document::show_time(WallInterval span) {
  follow_selection();
  if (!view.overlaps(span)) view = panned(view, span.start - view.start - view.length() / 2, bounds());
}

void Document::show_waits(bool are_shown) {
  if (filter.state == ThreadState::all) return;
  filter = are_shown ? filter : while_running(filter);
  filter.state = are_shown ? ThreadState::waiting : ThreadState::running;
  if (!are_shown) return;
  filter.kinds = kBusyKinds;
  options.layer = HeatLayer::samples;
}

/// The stacks of a quiet one are those of its waits.
void Document::take_spike(const Spike& spike) {
  const bool keeps_view = seeking_on_ && options.shown.names_a_time();
  show_waits(query_of(spike, {}).wants_waits());
  select({spike.cpus, spike.span});
  chosen_cpu = spike.cpu;
  if (options.tab == Tab::timeline && !keeps_view) view = view_around(spike.span, bounds(), bounds());
}

void Document::select_spike(size_t place) {
  const Spike& spike = spikes_->result.spikes[place];
  take_spike(spike);
  show_time(spike.span);
}

std::optional<size_t> Document::selected_spike() const {
  if (!spikes_ || !selection_) return std::nullopt;
  const std::vector<Spike>& spikes = spikes_->result.spikes;
  std::optional<size_t> best;
  double best_share = 0.5;
  for (size_t place = 0; place < spikes.size(); ++place) {
    const WallInterval span = spikes[place].span;
    const double share =
        ratio(span.clipped_to(selection_->span).length(), span.joined_with(selection_->span).length());
    if (share > best_share && spikes[place].cpus == selection_->cpus)
      std::tie(best, best_share) = std::pair(place, share);
  }
  return best;
}

void Document::go_to(const std::string& time) {
  const WallTime second = floor_to(parse_time(time, time_context_for(*recording_, style_)), 1s);
  const WallInterval span{second, second + 1s};
  if (!span.overlaps(bounds()))
    throw Error("the recording has nothing at {}; choose a time from {}", style_.full(second, 0),
                style_.range(bounds(), 0));
  go_to(Selection{selection_ ? selection_->cpus : std::vector<CpuId>(), span});
}

void Document::go_to(Selection selection) {
  show_time(selection.span);
  select(std::move(selection));
}

void Document::follow(const FurtherLook& look, Tab tab) {
  const Query before = std::exchange(filter, look.query);
  if (!filter.chooses_threads())
    std::tie(filter.hidden_pids, filter.hidden_comms) = std::tie(before.hidden_pids, before.hidden_comms);
  if (look.view == FurtherLook::View::waits) filter.state = ThreadState::waiting;
  go_to(Selection{std::exchange(filter.cpus, {}), std::exchange(filter.span, bounds())});
  options.layer = HeatLayer::samples;
  if (tab == Tab::diff) baseline.reset();
  if (tab == Tab::timeline)
    options.tracks_of = look.query.cpus.empty() ? TrackOwners::threads : TrackOwners::cpus;
  show_tab(tab);
}

void Document::keep_threads_as_filter() {
  if (!selection_ || selection_->tids.empty()) return;
  filter = without_choice_of_threads(filter);
  filter.tids = std::exchange(selection_->tids, {});
}

void Document::go(int steps) {
  const auto place = history_.go(steps);
  if (!place) return;
  filter = place->filter;
  filter.span = bounds();
  view = kept_within(place->view, bounds());
  select(place->selection);
  options.focus = place->focus;
  chosen_cpu = place->chosen_cpu;
  follow_selection();
}

std::shared_ptr<const BottomUpJob::Answer> Document::bottom_up() {
  if (profile_ && !profile_->part) of_selection_.bottom_up.request(profile_);
  return of_selection_.bottom_up.answer();
}

std::shared_ptr<const SandwichJob::Answer> Document::sandwich(uint32_t name) {
  of_selection_.sandwich.request({profile_, name});
  return of_selection_.sandwich.answer();
}

std::shared_ptr<const SourceJob::Answer> Document::source(uint32_t name) {
  of_selection_.source.request({profile_, name, options.source_folders});
  return of_selection_.source.answer();
}

DifferenceRequest Document::difference_request() const {
  Question after = question();
  after.folding = options.folding;
  return {after, baseline};
}

std::shared_ptr<const DifferenceJob::Answer> Document::difference() {
  if (selection_) of_selection_.difference.request(difference_request());
  return of_selection_.difference.answer();
}

std::shared_ptr<const ExplanationJob::Answer> Document::explanation() const {
  const auto answer = of_selection_.explanation.answer();
  return answer && answer->request == question() ? answer : nullptr;
}

std::shared_ptr<const WaitsJob::Answer> Document::stuck_threads() const {
  const auto answer = of_selection_.waits.answer();
  return answer && answer->request == question() ? answer : nullptr;
}

Playback& Document::start_playback() {
  const Query query = question().query;
  return playback_ ? *playback_ : playback_.emplace(query.span, finest_step(*recording_, query));
}

}  // namespace corescope
