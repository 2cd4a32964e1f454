// The document's recording, and what lies along its time axis.
#include "viewer/model/document.h"

#include "analysis/counters/subjects.h"
#include "analysis/views/hot_spot.h"
#include "analysis/waits/wait_walk.h"
#include "answers/selection/saved_selection.h"
#include "formats/text/quantities.h"
#include "viewer/model/flame_layout.h"

namespace corescope {
namespace {

/// The view in which the window opens on a selection.
WallInterval first_view(WallInterval selected, Tab tab, WallInterval bounds) {
  const Nanos margin = std::max<Nanos>(selected.length(), 60s);
  const WallInterval wide = kept_within({selected.start - margin, selected.end + margin}, bounds);
  return tab == Tab::timeline ? view_around(selected, wide, bounds) : wide;
}

}  // namespace

Document::Document(const std::string& path, const ImportOptions& import, const SelectionText& typed,
                   ViewOptions view_options, const std::function<void()>& wake)
    : options(std::move(view_options)),
      live_(path, typed, import, wake),
      recording_(live_.latest()),
      zone_(typed.utc ? "UTC" : (typed.tz.empty() ? "" : typed.tz.front())),
      style_(time_style_for(typed, *recording_)),
      around_job_(
          [warn = live_.warn()](const AroundRequest& request, const std::stop_token& stop) {
            return spike_around(Inquiry(*request.question.recording, warn, stop), request.question.query,
                                request.cell);
          },
          wake),
      along_axis_(live_.warn(), wake),
      of_selection_(live_.warn(), wake),
      timeline_(live_.warn(), wake) {
  const std::vector<CpuId>& cpus = recording_->cpus();
  if (cpus.empty()) throw Error("{} holds no CPU; record again", path);
  if (!std::ranges::includes(cpus, options.pinned))
    throw Error("the recording lacks a CPU of {}; give --pin some of {}", format_cpu_list(options.pinned),
                format_cpu_list(cpus));
  if (std::ranges::any_of(recording_->segments(),
                          [](const Segment& one) { return one.header().facts.contains("series"); }))
    options.tracks.set(index_of(TrackKind::series));
  const SelectionText text = given_or_saved(typed, *recording_);
  filter = resolve_selection(text, *recording_, style_);
  if (filter.wants_waits()) need_waits(*recording_, filter.span);
  if (filter.wants_waits()) options.layer = HeatLayer::samples;
  std::ranges::for_each(selection_notes(text, *recording_, filter, shell_wording()), live_.warn());
  const Selection given{std::exchange(filter.cpus, {}), std::exchange(filter.span, bounds())};
  order_.cpus = cpus;
  shown_view_ = view = bounds();
  focus_time = given.span.start;
  chosen_cpu = given.cpus.empty() ? cpus.front() : given.cpus.front();
  if (!text.names_a_time() && recording_->has_times()) {
    seeking_on_ = given.cpus;
  } else {
    select(given);
    view = first_view(given.span, options.tab, bounds());
  }
  apply_opening_options();
}

void Document::apply_opening_options() {
  if (options.shown.names_a_time()) view = resolve_selection(options.shown, *recording_, style_).span;
  shown_view_ = view;
  if (options.base != SelectionText()) {
    Query base = resolve_selection(options.base, *recording_, style_);
    if (options.base.interpreter.empty()) base.shows_interpreter = filter.shows_interpreter;
    base.shows_wakers = filter.shows_wakers && base.wants_waits();
    baseline = {recording_, base};
  }
  try {
    notes_ = read_notebook(*recording_);
  } catch (const Error& error) {
    live_.warn()(note_of(error));
  }
}

void Document::add_note(const std::string& text) {
  const Query query = question().query;
  corescope::add_note(*recording_, {query.span, query.cpus, query.tids, text});
  notes_ = read_notebook(*recording_);
}

void Document::remove_note(const UserNote& note) {
  corescope::remove_note(*recording_, note);
  notes_ = read_notebook(*recording_);
}

void Document::set_zone(const std::string& zone) {
  style_ = time_style_for({.tz = zone.empty() ? SelectionText::Values() : SelectionText::Values{zone}},
                          *recording_);
  zone_ = zone;
}

std::string Document::view_command() const {
  const Query query = question().query;
  std::string command = view_command_for(query, *recording_);
  if (view != first_view(query.span, options.tab, bounds()))
    command +=
        fmt::format(" --view-from {} --view-to {}", exact_spelling(view.start), exact_spelling(view.end));
  if (baseline) {
    FlagValues flags = selection_flags(baseline->query, *recording_);
    if (flags.empty()) flags.emplace_back("kind", "busy");
    for (const auto& [flag, value] : flags) command += fmt::format(" --base-{} {}", flag, shell_word(value));
  }
  return command + (zone_.empty() ? "" : " --tz " + shell_word(zone_)) + view_arguments(options);
}

Question Document::question_on(const std::vector<CpuId>& cpus) const {
  Question question{recording_, filter};
  question.query.cpus = cpus;
  return question;
}

Query Document::filter_in(WallInterval span) const {
  Query query = filter;
  query.span = span;
  return query;
}

Nanos Document::tick_period() const { return recording_->event_named(filter.event).period; }

/// A view that shows the end keeps showing it.
void Document::take_growth() {
  // Otherwise a job of more than a second would never end.
  if (along_axis_.busy() || recording_ == live_.latest()) return;
  const WallInterval before = bounds();
  const bool had_same_cpus = std::exchange(recording_, live_.latest())->cpus() == live_.latest()->cpus();
  filter.span = bounds();
  if (!had_same_cpus) sort_lanes(options.sorting);
  if (focus_time >= before.end) focus_time = bounds().end;
  view = view == before ? bounds()
                        : panned(view, view.end >= before.end ? bounds().end - before.end : 0ns, bounds());
  shown_view_ = view;
}

void Document::seek_spikes() {
  if (!recording_->has_times()) return;
  const bool has_same_filter =
      spikes_asked_ && spikes_asked_->query == while_running(filter_in(spikes_asked_->query.span));
  const bool has_grown =
      has_same_filter && !along_axis_.spikes.busy() &&
      bounds().end - spikes_asked_->query.span.end >= std::max<Nanos>(3s, bounds().length() / 50);
  if (!has_same_filter) spikes_.reset();
  // An answer is taken in a later frame than its request, so the first frame never depends on which thread is
  // faster.
  if (!has_same_filter || has_grown) {
    along_axis_.spikes.request(
        spikes_asked_.emplace(Question{recording_, while_running(question_on({}).query)}));
  } else if (!along_axis_.spikes.busy()) {
    spikes_ = along_axis_.spikes.answer();
  }
}

void Document::update_view_caveats() {
  if (view_caveats_.recording != recording_ || view_caveats_.view != view)
    view_caveats_ = {recording_, view, caveats_in(Inquiry(*recording_), {.span = view})};
}

void Document::update(Nanos elapsed) {
  take_growth();
  shown_view_ = eased(shown_view_, view, elapsed);
  if (std::exchange(searched_, options.pattern) != options.pattern)
    search_ = search_expression(options.pattern);
  if (needs_sorting_ && lanes_.is_usable()) sort_lanes(options.sorting);
  seek_spikes();
  along_axis_.marks.request(recording_);
  marks_ = along_axis_.marks.answer();
  update_selection(elapsed);
  update_view_caveats();
}

bool Document::is_settled() const {
  return !is_selecting() && !is_moving() && !seeking_on_ && !along_axis_.busy() && !of_selection_.busy() &&
         !timeline_.is_reading_ticks() && !timeline_.is_reading_waits() &&
         (!recording_->has_times() ||
          (spikes_ && spikes_->request == spikes_asked_ &&
           ((explanation() && (stuck_threads() || !filter.wants_waits())) || is_trying_)));
}

Heat Document::lanes(size_t columns) {
  return lanes_ = along_axis_.lanes.ask(
             {question_on({}), options.layer, view, step_for(*recording_, filter_in(view), view, columns)},
             search_);
}

Heat Document::seconds(const std::vector<CpuId>& cpus, WallInterval window, Nanos shortest_step) {
  const Nanos step = std::max(shortest_step, subsecond_step(*recording_, filter_in(window)));
  return along_axis_.seconds.ask({question_on(cpus), options.layer, window, step}, search_);
}

Heat Document::combined_seconds(WallInterval window) {
  return along_axis_.combined.ask({question_on({}), options.layer, window,
                                   subsecond_step(*recording_, filter_in(window)), HeatRows::combined_only},
                                  search_);
}

std::shared_ptr<const TicksJob::Answer> Document::ticks(size_t columns) {
  constexpr int64_t kNarrowestTick = 12;
  const Nanos period = tick_period();
  const Nanos longest = period * static_cast<int64_t>(columns) / kNarrowestTick;
  if (options.layer != HeatLayer::samples || filter.wants_waits() ||
      std::max(view.length(), shown_view_.length()) > longest)
    return nullptr;
  Query query = filter_in({view.start - period, view.end + period});
  query.search = search_;
  along_axis_.ticks.request({recording_, query});
  const auto answer = along_axis_.ticks.answer();
  return answer && answer->error.empty() && !answer->result.is_too_long ? answer : nullptr;
}

std::shared_ptr<const TracksJob::Answer> Document::tracks() {
  constexpr int64_t kMostColumns = 400;
  const Nanos step = std::max<Nanos>(1s, round_step(view.length() / kMostColumns));
  if (options.tracks.none()) along_axis_.tracks.cancel();
  if (options.tracks.none()) return nullptr;
  along_axis_.tracks.request(
      {recording_, options.tracks, {floor_to(view.start, step), ceil_to(view.end, step)}, step});
  return along_axis_.tracks.answer();
}

void Document::sort_lanes(LaneSorting sorting) {
  options.sorting = sorting;
  needs_sorting_ = sorting == LaneSorting::heat && !lanes_.is_usable();
  const HeatGrid none;
  order_ = order_lanes(recording_->cpus(), sorting, nodes_of(recording_->latest_header()),
                       lanes_.is_usable() ? lanes_.grid() : none, view);
}

void Document::toggle_pin(CpuId cpu) {
  if (std::erase(options.pinned, cpu) != 0) return;
  if (options.pinned.size() == kMostPinned)
    throw Error("{} CPUs are pinned already; unpin one first", kMostPinned);
  options.pinned.insert(std::ranges::lower_bound(options.pinned, cpu), cpu);
}

void Document::jump_to(WallInterval span) {
  has_jumped_ = has_jumped_ || span != view;
  view = span;
}

void Document::zoom_to_selection() {
  if (selection_) jump_to(view_around(selection_->span, view, bounds()));
}

void Document::show_tab(Tab tab) {
  // Its frames would have no room for their names.
  const bool is_too_narrow = selection_ && 4 * selection_->span.length() < view.length();
  if (std::exchange(options.tab, tab) != tab && tab == Tab::timeline && is_too_narrow) zoom_to_selection();
}

void Document::show_function(const std::string& name, FunctionPart part) {
  options.tab = Tab::functions;
  options.function = name;
  options.function_part = part;
}

void Document::zoom(WallTime anchor, double factor) {
  view = zoomed(view, std::clamp(anchor, view.start, view.end), factor, bounds(),
                std::clamp<Nanos>(4 * tick_period(), 1ms, 100ms));
}

}  // namespace corescope
