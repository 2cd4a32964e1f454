#include "viewer/model/timeline_tracks.h"

#include <absl/container/flat_hash_set.h>

#include <ranges>

#include "analysis/waits/wait_walk.h"
#include "answers/words/cause_words.h"
#include "viewer/model/document.h"

namespace corescope {
namespace {

/// Around `view`, in whole multiples of `unit`, so that a small move asks nothing new.
WallInterval rounded_out(WallInterval view, Nanos unit) {
  return {floor_to(view.start, unit), ceil_to(view.end, unit)};
}

/// By their time in the selection, but the chosen ones first.
std::vector<NamedThread> ranked_threads(const Profile& profile, const Query& query) {
  std::vector<NamedThread> threads;
  for (const ThreadShare& share : profile.threads | std::views::take(TimelineTracks::kMostThreads))
    threads.push_back(share.thread());
  std::ranges::stable_partition(
      threads, [&query](const NamedThread& thread) { return selects_thread(query, thread); });
  return threads;
}

/// Those that have a twentieth of the heaviest one's time.
std::set<TrackId> notable_threads(const Profile& profile, const Query& query) {
  std::set<TrackId> notable;
  uint64_t heaviest = 0;
  for (const ThreadShare& share : profile.threads | std::views::take(TimelineTracks::kMostThreads)) {
    if (!selects_thread(query, share.thread())) continue;
    heaviest = std::max(heaviest, share.value.weight);
    if (share.value.weight >= heaviest / 20) notable.insert(track_of(share.thread()));
  }
  return notable;
}

std::vector<NamedThread> with_active_threads(std::vector<NamedThread> ranking, const Timeline& timeline) {
  absl::flat_hash_set<TrackId> known;
  for (const NamedThread& thread : ranking) known.insert(track_of(thread));
  for (const NamedThread& thread :
       timeline.threads | std::views::take(std::min(timeline.active, TimelineTracks::kMostThreads))) {
    if (!known.contains(track_of(thread))) ranking.push_back(thread);
  }
  return ranking;
}

/// The chosen one, the selected ones, and then the others as the lanes have them.
std::vector<CpuId> ranked_cpus(const Document& document) {
  std::vector<CpuId> cpus = document.lane_order().cpus;
  const Query selected = document.question().query;
  std::ranges::stable_sort(
      cpus, {}, [&](CpuId cpu) { return std::pair(cpu != document.chosen_cpu, !selected.has_cpu(cpu)); });
  return cpus;
}

}  // namespace

TimelineTracks::TimelineTracks(const NoteSink& warn, const std::function<void()>& wake)
    : tracks_(
          [this, warn](const Request& request, const std::stop_token& stop) {
            Result result{build_timeline(Inquiry(*request.recording, warn, stop), request.timeline, cells_)};
            if (request.timeline.owners == TrackOwners::cpus) return result;
            const std::vector<NamedThread> ranking = with_active_threads(*request.ranking, result.timeline);
            std::vector<const NamedThread*> threads(ranking.size());
            std::ranges::transform(ranking, threads.begin(),
                                   [](const NamedThread& thread) { return &thread; });
            result.containers = grouped(threads);
            const bool has_grown = ranking.size() > request.ranking->size() && ranking.size() <= kMostThreads;
            result.ranking =
                has_grown ? std::make_shared<std::vector<NamedThread>>(ranking) : request.ranking;
            return result;
          },
          wake),
      waits_(
          [warn](const WaitsRequest& request, const std::stop_token& stop) {
            yield_to_clicks();
            return read_timeline_waits(Inquiry(*request.question.recording, warn, stop),
                                       request.question.query, request.shortest);
          },
          wake),
      ahead_(
          [this, warn](const Request& request, const std::stop_token& stop) {
            yield_to_clicks();
            build_timeline(Inquiry(*request.recording, warn, stop), request.timeline, cells_);
            return true;
          },
          [] {}) {
  ranking_ = std::make_shared<std::vector<NamedThread>>();
}

std::shared_ptr<const Timeline> TimelineTracks::timeline() const {
  if (!answer_ || !answer_->error.empty()) return nullptr;
  return {answer_, &answer_->result.timeline};
}

std::string TimelineTracks::error_of_waits() const {
  const auto answer = waits_.answer();
  return answer ? answer->error : "";
}

bool TimelineTracks::mostly_waited(const NamedThread& thread, WallInterval span) const {
  if (waits() == nullptr) return false;
  const auto place = waits()->places.find(corescope::track_of(thread));
  if (place == waits()->places.end()) return false;
  Nanos waited{};
  for (const TimelineWait& wait : waits()->threads[place->second].waits)
    waited += std::max(0ns, wait.span.clipped_to(span).length());
  return 2 * waited > span.length();
}

const TimelineTrack* TimelineTracks::track_of(const TrackRow& row) const {
  const TrackOwners owners = row.kind() == RowKind::cpu ? TrackOwners::cpus : TrackOwners::threads;
  if (timeline() == nullptr || row.owners.empty() || answer_->request.timeline.owners != owners)
    return nullptr;
  const std::vector<TrackWish>& wishes = answer_->request.timeline.tracks;
  // A process that has gained a thread keeps its track until the next answer.
  const auto wish = std::ranges::find_if(wishes, [&row](const TrackWish& one) {
    return one.owners[0] == row.owners[0] && (one.owners.size() == 1) == (row.owners.size() == 1);
  });
  return wish == wishes.end() ? nullptr : &timeline()->tracks[wish - wishes.begin()];
}

std::span<const TrackRow> TimelineTracks::fixed_rows() const {
  const std::span pinned(rows_.begin(), std::ranges::find(rows_, false, &TrackRow::is_pinned));
  // The others need room to scroll in.
  return pinned.empty() || 3 * pinned.back().bottom() > 2 * room_.lines ? pinned.first(0) : pinned;
}

int TimelineTracks::fixed_lines() const { return fixed_rows().empty() ? 0 : fixed_rows().back().bottom(); }

std::span<const TrackRow> TimelineTracks::rows_between(double top, double bottom) const {
  const auto first =
      std::ranges::upper_bound(rows_, std::max<double>(top, fixed_lines()), {}, &TrackRow::bottom);
  return {first, std::max(first, std::ranges::lower_bound(rows_, bottom, {}, &TrackRow::top))};
}

TrackChoices& TimelineTracks::change_choices() {
  arranged_for_.reset();
  return choices_;
}

void TimelineTracks::show_waker(const TrackRow& waiter, const NamedThread& waker) {
  TrackChoices& choices = change_choices();
  TrackRow row = row_of(waker);
  row.part = IncidentPart::waker;
  std::erase_if(choices.pinned, [&row](const TrackRow& one) { return one.key == row.key; });
  if (std::ranges::count(choices.pinned, waiter.key, &TrackRow::key) == 0) choices.toggle_pin(waiter);
  choices.pinned.insert(std::ranges::find(choices.pinned, waiter.key, &TrackRow::key) + 1, row);
  choices.hidden.erase(row.key);
  choices.open[row.key] = true;
  to_reveal_ = row.key;
}

void TimelineTracks::rank(const Document& document) {
  if (own_selection_ && document.selection() == own_selection_ && !cpus_.empty()) return;
  own_selection_.reset();
  if (std::vector<CpuId> cpus = ranked_cpus(document); cpus != cpus_) {
    cpus_ = std::move(cpus);
    arranged_for_.reset();
  }
  if (const ProfilePtr& profile = document.profile_of_all_threads();
      profile && profile != ranked_by_ && !document.playback() && !document.is_selecting()) {
    ranked_by_ = profile;
    room_.notable = notable_threads(profile->result, document.question().query);
    ranking_ = std::make_shared<std::vector<NamedThread>>(
        ranked_threads(profile->result, document.question().query));
  }
  if (const auto explanation = document.explanation(); explanation && explanation != cast_by_) {
    cast_by_ = explanation;
    const std::optional<Cause>& cause = explanation->result.cause;
    cast_ = cause ? cast_of(*cause) : std::vector<CastMember>();
    telling_functions_ = cause ? functions_of_cause(*cause) : std::vector<std::string>();
    arranged_for_.reset();
  }
}

void TimelineTracks::take_answer() {
  const auto latest = tracks_.answer();
  if (std::exchange(answer_, latest) == latest) return;
  if (answer_->result.ranking && answer_->request.ranking == ranking_)
    ranking_ = asked_.ranking = answer_->result.ranking;
  arranged_for_.reset();
  for (const TrackRow& row : rows_) {
    const TimelineTrack* const track = row.frame_rows == 0 ? nullptr : track_of(row);
    if (track == nullptr || track->frames.empty()) continue;
    int& depth = room_.depths[row.key];
    depth =
        std::max(depth, static_cast<int>(std::ranges::max(track->frames, {}, &TrackFrame::depth).depth) + 1);
  }
}

/// The row at the top stays there, whatever comes and goes above it.
void TimelineTracks::arrange(const Document& document) {
  const std::span<const TrackRow> first = rows_between(scroll + fixed_lines(), scroll + fixed_lines() + 1);
  const std::optional<RowKey> anchor =
      scroll == 0 || first.empty() ? std::nullopt : std::optional(first[0].key);
  const double into_anchor = anchor ? scroll - first[0].top : 0;
  if (document.options.tracks_of == TrackOwners::cpus) {
    rows_ = cpu_rows(cpus_, choices_, room_);
  } else {
    rows_ = thread_rows(cast_, answer_ ? answer_->result.containers : std::span<const ContainerThreads>(),
                        document.filter, choices_, room_);
  }
  if (const auto row = std::ranges::find(rows_, anchor, &TrackRow::key); row != rows_.end())
    scroll = row->top + into_anchor;
  if (const auto row = std::ranges::find(rows_, std::exchange(to_reveal_, std::nullopt), &TrackRow::key);
      row != rows_.end())
    scroll = std::min<double>(row->top, std::max<double>(scroll, row->bottom() - room_.lines));
}

std::shared_ptr<const TimelineWaits> TimelineTracks::waits_for(const Document& document, const Query& query) {
  // The waits of so much time are read at once, with the shortest ones. Of a longer time, only those that
  // fill a part of a column are kept.
  constexpr Nanos kShortestReading = 64s;
  const Nanos unit = std::max(kShortestReading, timeline_column(query.span, 1));
  const Query around{.span = rounded_out(query.span, unit).clipped_to(document.bounds()),
                     .event = query.event,
                     .shows_interpreter = query.shows_interpreter};
  const bool is_wanted =
      document.options.tracks_of == TrackOwners::threads && has_waits(document.recording(), around.span);
  if (!is_wanted) waits_.cancel();
  if (!is_wanted) return nullptr;
  const WaitsRequest request{{document.snapshot(), around}, unit == kShortestReading ? 0ns : unit / 4096};
  const auto answer = waits_.answer();
  const bool is_enough = answer && answer->request.question.recording == request.question.recording &&
                         answer->request.question.query.shows_interpreter == query.shows_interpreter &&
                         answer->request.shortest <= request.shortest &&
                         answer->request.question.query.span.clipped_to(around.span) == around.span;
  // Otherwise the reading of a recording that grows would never end.
  if (is_enough) waits_.cancel();
  if (!is_enough && !(waits_.busy() && document.live().is_growing())) waits_.request(request);
  return answer && answer->error.empty() ? std::shared_ptr<const TimelineWaits>(answer, &answer->result)
                                         : nullptr;
}

void TimelineTracks::ask(const Document& document, size_t columns) {
  constexpr int64_t kColumnsOfAUnit = 32;
  const Nanos column = timeline_column(document.view, columns);
  Query query = while_running(document.filter);
  query.span = rounded_out(document.view, kColumnsOfAUnit * column);
  Request request{document.snapshot(),
                  {query,
                   document.options.tracks_of,
                   static_cast<size_t>(query.span.length() / column),
                   {},
                   document.options.folding,
                   waits_for(document, query)},
                  ranking_};
  // With a screenful to spare, so that scrolling finds its tracks there.
  const double page = std::floor(2 * scroll / std::max(room_.lines, 1)) * room_.lines / 2;
  for (const auto rows :
       {fixed_rows(), rows_between(page - (room_.lines / 2.0), page + (2.0 * room_.lines))}) {
    for (const TrackRow& row : rows) {
      if (!row.owners.empty()) request.timeline.tracks.push_back({row.owners, row.frame_rows != 0});
    }
  }
  // A pan or a scroll changes the request in every frame, and would never let an answer come.
  if (request == asked_ || (tracks_.busy() && column == asked_column_)) return;
  asked_column_ = column;
  tracks_.request(asked_ = request);

  // Zooming out to the hour around the view then finds its cells there.
  const WallInterval hour = kept_within(
      rounded_out({document.view.start - 30min, document.view.start + 30min}, 10min), document.bounds());
  if (!document.live().is_growing() && document.view.length() < 1h &&
      hour.length() > static_cast<int64_t>(columns) * 500ms)
    ahead_.request({request.recording, {{hour, query.event}, request.timeline.owners, columns}});
}

void TimelineTracks::update(const Document& document, size_t columns, int lines) {
  rank(document);
  take_answer();
  const std::pair wanted(document.filter, document.options.tracks_of);
  if (std::exchange(room_.lines, lines) != lines || arranged_for_ != wanted) arrange(document);
  arranged_for_ = wanted;
  scroll = std::clamp<double>(scroll, 0, std::max(0, height() - lines));
  ask(document, columns);
}

}  // namespace corescope
