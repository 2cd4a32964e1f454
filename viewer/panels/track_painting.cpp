#include "viewer/panels/track_painting.h"

#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/track_words.h"

namespace corescope {
namespace {

/// Over frames, it leaves their hue and their names to be seen.
constexpr Colour kVeilColour = rgb(0xaab1bf);

Colour colour_of(const NamedThread& thread) { return process_colour(thread.pid, thread.tid); }

void draw_label(Rect box, std::string_view text, Colour colour) {
  if (box.width() > em(1.8F)) draw_text(box.grown(-em(0.25F), 0), text, colour);
}

/// A wait that is narrower has no room for a dot.
bool shows_waker(const TrackScene& scene, const TrackPause& pause) {
  return has_waking_thread(scene.timeline, pause) && scene.plot.scale.span.contains(pause.span.end) &&
         pause.span.length() > scene.plot.scale.length_of(em(1));
}

ImVec2 end_of_wait(const TrackPlot& plot, const TrackRow& row, const TrackPause& wait) {
  return {plot.x_of(wait.span.end), plot.box_of(wait.span, row.top).middle()};
}

void paint_pause(const TrackScene& scene, const TrackRow& row, const TrackPause& pause) {
  Rect box = scene.plot.box_of(pause.span, row.top).grown(0, -1);
  if (pause.is_hole()) {
    const std::array colours{kNoTicksColour, theme().lost, theme().line};
    hatch(box, colours[index_of(pause.kind) - index_of(PauseKind::no_ticks)]);
  } else if (pause.kind == PauseKind::runnable) {
    fill(box.take_bottom(std::round(box.height() * 0.3F)), kRunnableColour);
  } else {
    const bool is_unusual = pause.verdict == WaitVerdict::unusual;
    box.right -= box.width() > 3 ? 1.0F : 0.0F;
    fill(box, mix(theme().panel, is_unusual ? theme().found : kWaitingColour,
                  pause.verdict == WaitVerdict::idle ? 0.18F : 0.36F));
    if (box.width() > em(3))
      draw_label(box, pause_label(scene.timeline, pause), is_unusual ? theme().text : theme().dim);
  }
}

bool is_left_out(const TrackScene& scene, const NamedThread& thread) {
  return scene.document.filter.filters_threads() && !selects_thread(scene.document.filter, thread);
}

void paint_run(const TrackScene& scene, const TrackRow& row, const TrackRun& run) {
  const NamedThread& thread = scene.timeline.threads[run.thread];
  Rect box = scene.plot.box_of(run.span, row.top).grown(0, -1);
  box.top += std::floor(box.height() * (1 - run.share));
  const Colour colour = row.is_track() ? colour_of(thread) : process_colour(thread.pid, thread.pid);
  fill(box, row.is_track() && is_left_out(scene, thread) ? mix(theme().panel, colour, 0.35F) : colour);
}

/// A wide run has a label of its own. Narrow ones of one process that touch share one.
void label_runs(const TrackScene& scene, const TrackRow& row, std::span<const TrackRun> runs) {
  const std::vector<NamedThread>& threads = scene.timeline.threads;
  const bool is_of_cpu = row.kind() == RowKind::cpu;
  const auto is_narrow = [wide = scene.plot.scale.length_of(em(5))](const TrackRun& run) {
    return run.span.length() < wide;
  };
  const auto are_apart = [&](const TrackRun& one, const TrackRun& next) {
    return !is_of_cpu || one.span.end < next.span.start ||
           threads[one.thread].pid != threads[next.thread].pid || !is_narrow(one) || !is_narrow(next) ||
           std::min(one.share, next.share) < 1;
  };
  for (auto first = runs.begin(), last = first; first != runs.end(); first = last + 1) {
    last = std::min(std::adjacent_find(first, runs.end(), are_apart), runs.end() - 1);
    const Rect box = scene.plot.box_of({first->span.start, last->span.end}, row.top);
    const NamedThread& thread = threads[first->thread];
    if (box.width() < em(is_of_cpu ? 2.5F : 3.8F) || first->share < 1 || is_left_out(scene, thread)) continue;
    if (is_of_cpu)
      draw_label(box, first == last ? thread.comm : thread.process + ", threads in turn", kFlameText);
    if (!is_of_cpu && first->cpu != kUnknownCpu) draw_label(box, cpu_label(first->cpu), kFlameText);
  }
}

void paint_states(const TrackScene& scene, const TrackRow& row, const TimelineTrack& track) {
  const TrackPlot& plot = scene.plot;
  const auto paint_pauses = [&](std::initializer_list<PauseKind> kinds) {
    for (const TrackPause& pause : track.pauses) {
      if (std::ranges::count(kinds, pause.kind) != 0 && pause.span.overlaps(plot.scale.span))
        paint_pause(scene, row, pause);
    }
  };
  // What is known lies in front of a hole, which may be that of another CPU.
  paint_pauses({PauseKind::no_ticks, PauseKind::lost, PauseKind::not_recorded});
  paint_pauses({PauseKind::waiting});
  for (const TrackRun& run : track.runs) {
    if (run.span.overlaps(plot.scale.span)) paint_run(scene, row, run);
  }
  paint_pauses({PauseKind::runnable});
  if (row.is_track()) label_runs(scene, row, track.runs);
  const float top = plot.y_of(row.top);
  for (const TrackMove& move : track.moves) {
    if (!plot.scale.span.contains(move.time)) continue;
    const float x = plot.x_of(move.time);
    fill({x, top, x + 1, top + plot.line - 1}, theme().panel);
    fill_shape({{x - em(0.25F), top}, {x + 1 + em(0.25F), top}, {x + 0.5F, top + em(0.35F)}}, theme().text);
  }
}

/// Veils the frames where their thread did not run, and hatches them where that is not known.
void paint_breaks(const TrackPlot& plot, const ShownRow& shown) {
  for (const FrameBreak& gap : shown.track->breaks) {
    const int rows =
        std::min(static_cast<int>(gap.depth) - static_cast<int>(shown.first_depth), shown.row.frame_rows);
    Rect box = plot.box_of(gap.span, shown.row.top + 1);
    // Narrower ones would only stripe the frames. The row of states has them.
    if (rows <= 0 || box.width() < em(0.3F) || !gap.span.overlaps(plot.scale.span)) continue;
    box.bottom = plot.y_of(shown.row.top + 1 + rows) - 1;
    for (int row = 1; row <= rows; ++row)
      fill(plot.box_of(gap.span, shown.row.top + row),
           faded(kVeilColour, gap.kind == BreakKind::unseen ? 0.3F : 0.7F));
    if (gap.kind == BreakKind::hole) hatch(box, faded(kFlameText, 0.3F));
  }
}

void paint_frames(const TrackScene& scene, const ShownRow& shown) {
  const TrackPlot& plot = scene.plot;
  std::vector<std::pair<Rect, const FlameName*>> labels;
  for (const TrackFrame& frame : shown.track->frames) {
    const std::optional<int> line = shown.line_of(frame);
    if (!line || !frame.span.overlaps(plot.scale.span)) continue;
    Rect box = plot.box_of(frame.span, *line);
    if (box.bottom < plot.rect.top || box.top > plot.rect.bottom) continue;
    box.right -= box.width() > 3 ? 1.0F : 0.0F;
    const FlameName& name = scene.timeline.names[frame.name];
    fill(box, scene.search.matches(frame.name) ? kMatchColour : flame_colour(name));
    if (box.width() > em(1.8F)) labels.emplace_back(box, &name);
  }
  paint_breaks(plot, shown);
  for (const auto& [box, name] : labels) draw_label(box, name->text, kFlameText);
}

void paint_name(const TrackScene& scene, const ShownRow& shown, bool is_selected) {
  const TrackRow& row = shown.row;
  const TrackPlot& plot = scene.plot;
  Rect room{plot.names.left, plot.y_of(row.top), plot.names.right - em(0.3F), plot.y_of(row.bottom()) - 1};
  if (is_selected) fill(room, faded(theme().accent, 0.18F), 2);
  room.take_left(em(0.6F) * static_cast<float>(row.indent));
  Rect line = room.take_top(plot.line);
  draw_icon(row.is_open ? Icon::down : Icon::right, line.take_left(em(1)), theme().dim);
  if (row.kind() != RowKind::cpu && row.kind() != RowKind::container)
    fill(line.take_left(em(0.75F)).grown(-em(0.15F), -em(0.2F)),
         row.is_track() ? colour_of(row.thread) : process_colour(row.thread.pid, row.thread.pid), 1);
  if (row.is_pinned) draw_icon(Icon::pin, line.take_right(em(1)), theme().accent);
  const RowWords words = words_of(row);
  const Colour tag_colour = row.part ? theme().found : theme().dim;
  if (!words.tag.empty())
    draw_text(line.take_right(width_of(words.tag) + em(0.3F)), words.tag, tag_colour, Align::right);
  draw_text(line, words.title, row.kind() == RowKind::container ? theme().accent : theme().text);
  room.take_left(em(1.15F));
  std::vector<std::string> details = words.details;
  if (shown.first_depth != 0) details.push_back(counted(shown.first_depth, "outer frame") + " left out");
  const auto is_below = [&](const TrackFrame& frame) {
    return frame.depth >= shown.first_depth + row.frame_rows && frame.span.overlaps(plot.scale.span);
  };
  if (row.frame_rows != 0 && shown.track != nullptr && std::ranges::any_of(shown.track->frames, is_below))
    details.emplace_back("inner frames left out");
  for (const std::string& detail : details) {
    if (room.height() >= plot.line - 2) draw_text(room.take_top(plot.line), detail, theme().dim);
  }
}

bool is_in_selection(const TrackRow& row, const Selection& selection) {
  if (row.kind() == RowKind::cpu) return std::ranges::count(selection.cpus, row.cpu()) != 0;
  return !row.tids.empty() && std::ranges::count(selection.tids, row.tids.front()) != 0;
}

void hit_state(const TrackScene& scene, ImVec2 point, TrackHit& hit) {
  const TrackPlot& plot = scene.plot;
  const TrackRow& row = hit.shown->row;
  const auto covers = [&](WallInterval span) {
    return span.overlaps(plot.scale.span) && plot.box_of(span, row.top).grown(0, 1).contains(point);
  };
  const auto hit_of = [&](WallInterval span) {
    return TrackHit{hit.shown, plot.box_of(span, row.top), span};
  };
  // What is painted later lies in front.
  for (const TrackPause& pause : hit.shown->track->pauses) {
    if (covers(pause.span) && (hit.pause == nullptr || !pause.is_hole()))
      (hit = hit_of(pause.span)).pause = &pause;
  }
  const bool is_on_queue =
      hit.pause != nullptr && hit.pause->kind == PauseKind::runnable && point.y > hit.box.middle();
  for (const TrackRun& run : hit.shown->track->runs) {
    if (covers(run.span) && !is_on_queue) (hit = hit_of(run.span)).run = &run;
  }
  for (const TrackMove& move : hit.shown->track->moves) {
    if (std::abs(plot.x_of(move.time) - point.x) <= em(0.25F) && point.y < plot.y_of(row.top) + em(0.45F))
      (hit = hit_of({move.time, move.time})).move = &move;
  }
  for (const TrackPause& pause : hit.shown->track->pauses) {
    if (!shows_waker(scene, pause) || std::abs(plot.x_of(pause.span.end) - point.x) > em(0.4F)) continue;
    (hit = hit_of(pause.span)).pause = &pause;
    hit.is_on_waker = true;
  }
}

}  // namespace

Rect TrackPlot::box_of(WallInterval span, int top) const {
  const float left = x_of(span.start);
  return {left, y_of(top), std::max(left + 1, x_of(span.end)), y_of(top + 1) - 1};
}

std::optional<int> ShownRow::line_of(const TrackFrame& frame) const {
  const int line = row.top + 1 + static_cast<int>(frame.depth) - static_cast<int>(first_depth);
  return line > row.top && line < row.bottom() ? std::optional(line) : std::nullopt;
}

Rect TrackScene::room_of(const ShownRow& shown, Rect column) const {
  column.take_top(shown.is_fixed ? 0 : plot.line * static_cast<float>(plot.fixed_lines));
  return column;
}

const ShownRow* TrackScene::row_at(float y) const {
  const auto found =
      std::ranges::find_if(rows, [&](const ShownRow& shown) { return y < plot.y_of(shown.row.bottom()); });
  return found == rows.end() || y < plot.rect.top ? nullptr : &*found;
}

bool has_waking_thread(const Timeline& timeline, const TrackPause& pause) {
  return pause.waker && timeline.threads[*pause.waker].pid > 0;
}

void paint_track_names(const TrackScene& scene) {
  const auto& selection = scene.document.selection();
  for (const ShownRow& shown : scene.rows) {
    const Clip clip(scene.room_of(shown, scene.plot.names));
    paint_name(scene, shown, selection && is_in_selection(shown.row, *selection));
  }
}

void paint_tracks(const TrackScene& scene) {
  const TrackPlot& plot = scene.plot;
  for (const ShownRow& shown : scene.rows) {
    const Clip clip(scene.room_of(shown, plot.rect));
    const TrackRow& row = shown.row;
    if (!row.owners.empty())
      fill(plot.box_of(plot.scale.span, row.top).grown(0, -1), faded(theme().line, 0.25F));
    if (shown.track == nullptr) continue;
    paint_states(scene, row, *shown.track);
    if (row.frame_rows != 0) paint_frames(scene, shown);
  }
}

void paint_wakeups(const TrackScene& scene) {
  const Clip clip(scene.plot.rect);
  std::vector<float> arrows;
  for (const ShownRow& shown : scene.rows) {
    if (shown.track == nullptr || scene.plot.y_of(shown.row.top) < scene.room_of(shown, scene.plot.rect).top)
      continue;
    for (const TrackPause& pause : shown.track->pauses) {
      if (!shows_waker(scene, pause)) continue;
      const ImVec2 end = end_of_wait(scene.plot, shown.row, pause);
      const bool stands_out = pause.verdict == WaitVerdict::unusual ||
                              (shown.row.is_open && 8 * pause.span.length() > scene.plot.scale.span.length());
      // Of arrows that would cover each other, that of the row which matters most is drawn.
      if (stands_out &&
          std::ranges::none_of(arrows, [&](float x) { return std::abs(x - end.x) < em(0.7F); })) {
        paint_wakeup(scene, shown, pause);
        arrows.push_back(end.x);
      }
      fill_dot(end, em(0.2F), theme().text);
    }
  }
}

void paint_wakeup(const TrackScene& scene, const ShownRow& waiter, const TrackPause& wait) {
  if (!has_waking_thread(scene.timeline, wait) || !scene.plot.scale.span.contains(wait.span.end)) return;
  const TrackPlot& plot = scene.plot;
  const RowKey key{RowKind::thread, track_of(scene.timeline.threads[wait.waker.value_or(0)])};
  const auto waker = std::ranges::find(scene.rows, key, [](const ShownRow& shown) { return shown.row.key; });
  const ImVec2 end = end_of_wait(plot, waiter.row, wait);
  const float start = waker == scene.rows.end() ? end.y + (plot.line * 0.9F)
                                                : plot.box_of(wait.span, waker->row.top).middle();
  const float way = start > end.y ? 1 : -1;
  const ImVec2 tip{end.x, end.y + (way * em(0.2F))};
  for (const auto& [colour, edge] : {std::pair{theme().panel, 1.0F}, {theme().text, 0.0F}}) {
    draw_line({{end.x, start}, {end.x, tip.y + (way * em(0.3F))}}, colour, em(0.1F) + (2 * edge));
    const float wing = em(0.3F) + edge;
    fill_shape({{tip.x, tip.y - (way * edge)},
                {tip.x + (way * wing), tip.y + (way * 1.7F * wing)},
                {tip.x - (way * wing), tip.y + (way * 1.7F * wing)}},
               colour);
  }
  if (waker != scene.rows.end())
    fill({end.x - em(0.25F), start - em(0.1F), end.x + em(0.25F), start + em(0.1F)}, theme().text);
}

TrackHit hit_in(const TrackScene& scene, ImVec2 point) {
  TrackHit hit{scene.row_at(point.y)};
  if (hit.shown == nullptr || hit.shown->track == nullptr) return hit;
  if (point.y < scene.plot.y_of(hit.shown->row.top + 1)) {
    hit_state(scene, point, hit);
    return hit;
  }
  for (const TrackFrame& frame : hit.shown->track->frames) {
    const std::optional<int> line = hit.shown->line_of(frame);
    if (!line || !frame.span.overlaps(scene.plot.scale.span)) continue;
    if (const Rect box = scene.plot.box_of(frame.span, *line); box.grown(0, 0.5F).contains(point))
      hit = {hit.shown, box, frame.span, false, &frame};
  }
  return hit;
}

}  // namespace corescope
