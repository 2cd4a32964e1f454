#include "viewer/panels/timeline_view.h"

#include "answers/words/caveat_words.h"
#include "formats/text/printable.h"
#include "viewer/panels/axis_tracks.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/drawing_copy.h"
#include "viewer/panels/heat_widgets.h"
#include "viewer/panels/timeline_header.h"
#include "viewer/panels/track_words.h"

namespace corescope {
namespace {

/// The time, on the threads or the CPUs of some rows.
Selection selection_on(std::span<const TrackRow> rows, WallInterval span) {
  Selection selection{{}, span};
  for (const TrackRow& row : rows) {
    if (row.kind() == RowKind::cpu) selection.cpus.push_back(row.cpu());
    std::ranges::copy_if(row.tids, std::back_inserter(selection.tids), [](Pid tid) { return tid >= 0; });
  }
  std::ranges::sort(selection.cpus);
  return selection;
}

std::vector<TrackRow> rows_across(const TrackScene& scene, float from, float to) {
  std::vector<TrackRow> rows;
  for (const ShownRow& shown : scene.rows) {
    const float top = std::max(scene.plot.y_of(shown.row.top), scene.room_of(shown, scene.plot.rect).top);
    if (top <= std::max(from, to) && scene.plot.y_of(shown.row.bottom()) > std::min(from, to))
      rows.push_back(shown.row);
  }
  return rows;
}

void select_in_timeline(Document& document, Gesture::Kind kind, Selection selection) {
  selection.span = selection.span.clipped_to(document.bounds());
  if (selection.span.empty()) return;
  document.timeline().keep_order_for(selection);
  select_dragged(document, kind, std::move(selection));
  if (kind == Gesture::Kind::drop) document.follow_selection();
}

/// A frame, a run or a wait. The other tabs then show the state that it mostly was in.
void select_piece(Document& document, const TrackRow& row, WallInterval span) {
  if (span.empty()) return;
  document.show_waits(row.kind() == RowKind::thread && document.timeline().mostly_waited(row.thread, span));
  select_in_timeline(document, Gesture::Kind::drop, selection_on({&row, 1}, span));
}

/// It selects what the waker did during the wait.
void go_to_waker(Document& document, const TrackRow& waiter, const NamedThread& waker, WallInterval wait) {
  document.timeline().show_waker(waiter, waker);
  select_piece(document, row_of(waker), wait);
}

WallInterval dragged_time(const TimeScale& scale, const Gesture& gesture) {
  const auto time_at = [&scale](ImVec2 point) {
    return std::clamp(scale.time_at(point.x), scale.span.start, scale.span.end - 1ns);
  };
  return dragged_cells(time_at(gesture.from), time_at(gesture.to), round_step(scale.length_of(0.5)));
}

void scroll_tracks(Document& document) {
  constexpr double kLinesOfANotch = 3;
  document.timeline().scroll -= kLinesOfANotch * ImGui::GetIO().MouseWheel;
}

void paint_selection(const Document& document, const TrackPlot& plot, Rect axis) {
  const auto& selection = document.selection();
  if (!selection || !selection->span.overlaps(plot.scale.span)) return;
  fill({plot.x_of(selection->span.start), axis.top, plot.x_of(selection->span.end) + 1, axis.bottom},
       faded(theme().accent, 0.25F));
  const WallInterval span = document.playback() ? document.playback()->window() : selection->span;
  for (const WallTime edge : {span.start, span.end}) {
    if (plot.scale.span.contains(edge))
      fill({plot.x_of(edge), axis.top, plot.x_of(edge) + 1, plot.rect.bottom}, theme().accent);
  }
}

void follow_mouse_on_axis(Document& document, Rect axis, const TimeScale& scale) {
  mouse_area("axis", axis);
  const Gesture gesture = read_gesture(axis);
  const WallTime time = scale.time_at(gesture.to.x);
  if (gesture.kind == Gesture::Kind::click) {
    if (!document.is_selecting() && document.question().query.span.contains(time))
      document.start_playback().seek(time);
  } else if (gesture.kind != Gesture::Kind::none) {
    select_in_timeline(document, gesture.kind, {{}, dragged_time(scale, gesture)});
  }
  if (pan_and_zoom(document, scale, gesture.to.x) && ImGui::IsItemHovered())
    show_tooltip(document.style().time_of_day(time, 3),
                 "Drag to select a time on all tracks\nClick in the selection to replay from there");
}

std::vector<std::string> caveats_of_timeline(Document& document) {
  Caveats caveats = document.view_caveats();
  if (const TimelineWaits* waits = document.timeline().waits()) caveats.waits = waits->caveats;
  return describe_caveats(caveats, "this time");
}

}  // namespace

TrackScene TimelineView::scene_of(Document& document, const Timeline& timeline, const TrackPlot& plot) {
  const TimelineTracks& tracks = document.timeline();
  const std::string& pattern = document.options.pattern;
  if (const std::tuple wanted(tracks.timeline(), pattern, tracks.telling_functions());
      std::exchange(searched_, wanted) != wanted) {
    search_ = search_names(timeline.names, pattern);
    wanted_ = search_.names;
    for (size_t name = wanted_.size(); name < timeline.names.size(); ++name)
      wanted_.push_back(std::ranges::count(tracks.telling_functions(), timeline.names[name].text) != 0);
  }
  TrackScene scene{document, timeline, search_, plot};
  const auto show = [&](const TrackRow& row, bool is_fixed) {
    ShownRow& shown = scene.rows.emplace_back(ShownRow{row, tracks.track_of(row), 0, is_fixed});
    shown.row.top += is_fixed ? static_cast<int>(plot.scroll) : 0;
    if (shown.track != nullptr && row.frame_rows != 0)
      shown.first_depth = first_shown_depth(*shown.track, document.view, row.frame_rows, wanted_);
  };
  for (const TrackRow& row : tracks.fixed_rows()) show(row, true);
  for (const TrackRow& row :
       tracks.rows_between(plot.scroll + plot.fixed_lines, plot.line_at(plot.rect.bottom)))
    show(row, false);
  return scene;
}

void TimelineView::open_menu(const TrackScene& scene, const TrackHit& hit) {
  if (hit.shown == nullptr) return;
  const Timeline& timeline = scene.timeline;
  menu_ = {.row = hit.shown->row, .span = hit.span};
  ImGui::OpenPopup("track");
  if (hit.shown->track == nullptr) return;
  if (hit.pause != nullptr && has_waking_thread(timeline, *hit.pause))
    menu_.waker = timeline.threads[hit.pause->waker.value_or(0)];
  if (hit.run != nullptr && menu_.row.kind() == RowKind::cpu)
    menu_.row.thread = timeline.threads[hit.run->thread];
  if (hit.frame != nullptr) menu_.frame.emplace();
  for (const TrackFrame& frame : hit.shown->track->frames) {
    menu_.deepest = std::max(menu_.deepest, static_cast<int>(frame.depth) + 1);
    if (menu_.frame && frame.depth <= hit.frame->depth && frame.span.contains(hit.span.start))
      menu_.frame->stack.push_back(timeline.names[frame.name]);
  }
  if (!menu_.frame) return;
  const std::vector<TrackRun>& runs = hit.shown->track->runs;
  const auto run =
      std::ranges::find_if(runs, [&hit](const TrackRun& one) { return one.span.overlaps(hit.span); });
  menu_.frame->thread = menu_.row.kind() == RowKind::cpu && run != runs.end() ? timeline.threads[run->thread]
                                                                              : menu_.row.thread;
}

void TimelineView::draw_menu(Document& document) {
  if (!ImGui::BeginPopup("track")) return;
  const TrackRow& row = menu_.row;
  TimelineTracks& tracks = document.timeline();
  if (menu_.waker && named_menu_item("Go to its waker,", menu_.waker->comm))
    go_to_waker(document, row, *menu_.waker, menu_.span);
  if (!menu_.span.empty()) {
    if (ImGui::MenuItem("Zoom to it"))
      document.jump_to(view_around(menu_.span, document.view, document.bounds()));
    ImGui::Separator();
  }
  if (menu_.frame) {
    add_frame_items(document, *menu_.frame, [&] { select_piece(document, row, menu_.span); });
  } else {
    if (row.is_track() && ImGui::MenuItem("Pin the track", nullptr, row.is_pinned))
      tracks.change_choices().toggle_pin(row);
    if (row.frame_rows < menu_.deepest && ImGui::MenuItem("Make room for all its frames"))
      tracks.change_choices().frame_rows[row.key] = menu_.deepest;
    if (row.kind() != RowKind::rest && ImGui::MenuItem("Hide the track"))
      tracks.change_choices().hidden.insert(row.key);
    if (row.kind() != RowKind::container && !row.thread.comm.empty()) {
      ImGui::Separator();
      add_thread_items(
          document, row.is_track() ? row.thread
                                   : NamedThread{row.thread.pid, -1, row.thread.process, row.thread.process});
    }
  }
  ImGui::EndPopup();
}

void TimelineView::follow_mouse_on_names(Document& document, const TrackScene& scene) {
  const TrackPlot& plot = scene.plot;
  TimelineTracks& tracks = document.timeline();
  const ImVec2 pointer = ImGui::GetIO().MousePos;
  mouse_area("names", plot.names);
  if (!ImGui::IsItemActive() && !ImGui::IsItemDeactivated()) resizing_.reset();
  for (const ShownRow& shown : scene.rows) {
    if (shown.row.key != resizing_) continue;
    ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeNS);
    const auto bottom =
        static_cast<int>(std::lround(plot.line_at(std::min(pointer.y, plot.names.bottom + em(2)))));
    tracks.change_choices().frame_rows[shown.row.key] = std::max(1, bottom - shown.row.top - 1);
    return;
  }
  if (!ImGui::IsItemHovered()) return;
  scroll_tracks(document);
  const ShownRow* const shown = scene.row_at(pointer.y);
  if (shown == nullptr) return;
  const TrackRow& row = shown->row;
  if (is_right_click()) open_menu(scene, {shown});
  if (row.frame_rows != 0 && pointer.y > plot.y_of(row.bottom()) - em(0.45F)) {
    ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeNS);
    if (ImGui::IsItemClicked()) resizing_ = row.key;
    return;
  }
  Rect line{plot.names.left, std::max(plot.y_of(row.top), plot.names.top), plot.names.right - em(0.3F),
            plot.y_of(row.top + 1)};
  const auto is_on_button = [&](Icon icon, const char* tooltip) {
    const Rect place = line.take_right(em(1.4F));
    fill(place, place.contains(pointer) ? theme().line : theme().panel);
    draw_icon(icon, place, theme().text);
    if (place.contains(pointer)) show_tooltip(tooltip);
    return place.contains(pointer);
  };
  const bool has_buttons = line.contains(pointer) && row.kind() != RowKind::rest;
  const bool hides = has_buttons && is_on_button(Icon::close, "Hide it");
  const bool pins = has_buttons && row.is_track() &&
                    is_on_button(Icon::pin, row.is_pinned ? "Unpin it" : "Pin it to the top");
  if (!hides && !pins) {
    RowWords words = words_of(row);
    words.details.emplace_back(row.frame_rows != 0 ? "Click to fold it, or drag its lower edge"
                                                   : "Click to open or fold it");
    // Below the pointer, it would cover the buttons.
    ImGui::SetNextWindowPos({plot.names.right, line.top}, 0, {0, 0.5F});
    show_tooltip(words.title + "  " + words.tag, fmt::to_string(fmt::join(words.details, "\n")));
  }
  if (read_gesture(plot.names).kind != Gesture::Kind::click) return;
  TrackChoices& choices = tracks.change_choices();
  if (hides) choices.hidden.insert(row.key);
  if (pins) choices.toggle_pin(row);
  if (!hides && !pins) choices.open[row.key] = !row.is_open;
}

void TimelineView::follow_mouse_on_tracks(Document& document, const TrackScene& scene) {
  const TrackPlot& plot = scene.plot;
  const ImGuiIO& io = ImGui::GetIO();
  mouse_area("tracks", plot.rect);
  const Gesture gesture = read_gesture(plot.rect);
  if (gesture.kind == Gesture::Kind::drag || gesture.kind == Gesture::Kind::drop) {
    select_in_timeline(document, gesture.kind,
                       selection_on(rows_across(scene, plot.rect.top + gesture.from.y, io.MousePos.y),
                                    dragged_time(plot.scale, gesture)));
    return;
  }
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated() && !io.MouseDown[0])
    document.timeline().scroll -= io.MouseDelta.y / plot.line;
  if (io.KeyShift && ImGui::IsItemHovered()) scroll_tracks(document);
  if ((!io.KeyShift && !pan_and_zoom(document, plot.scale, gesture.to.x)) || !ImGui::IsItemHovered()) return;

  const TrackHit hit = hit_in(scene, io.MousePos);
  if (is_right_click()) open_menu(scene, hit);
  if (hit.box.width() == 0) return;
  show_hit_tooltip(scene, hit);
  {
    const Clip clip(plot.rect);
    outline(hit.box, theme().text);
    if (hit.pause != nullptr) paint_wakeup(scene, *hit.shown, *hit.pause);
  }
  if (hit.is_on_waker) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left) && !hit.span.empty())
    document.jump_to(view_around(hit.span, document.view, document.bounds()));
  if (gesture.kind != Gesture::Kind::click) return;
  if (hit.is_on_waker) {
    go_to_waker(document, hit.shown->row, scene.timeline.threads[hit.pause->waker.value_or(0)], hit.span);
  } else {
    select_piece(document, hit.shown->row, hit.span);
  }
}

void TimelineView::draw(Document& document, Rect plot, Rect line) {
  const bool wants_copy = std::exchange(wants_copy_, false);
  if (!document.recording().has_times() || document.filter.event.empty()) {
    draw_text(
        plot,
        document.recording().has_times() ? "This file has counters, and no stacks" : "This file has no times",
        theme().dim, Align::centre);
    return;
  }
  const Rect whole = plot;
  Rect names = plot.take_left(std::min(em(12.5F), std::round(plot.width() / 3)));
  const Rect axis = plot.take_top(em(1.7F));
  const auto counters = document.tracks();
  const Rect of_counters =
      plot.take_top(counters ? std::min(counter_tracks_height(*counters), std::floor(plot.height() / 3)) : 0);
  names.top = plot.top;
  if (plot.height() < 1 || plot.width() < 1) return;

  TimelineTracks& tracks = document.timeline();
  const float line_height = em(1.15F);
  // Columns are then two to four pixels wide on an ordinary screen.
  tracks.update(document, static_cast<size_t>(std::clamp(plot.width() / em(0.13F), 16.0F, 512.0F)),
                static_cast<int>(plot.height() / line_height));
  draw_timeline_header(document, line);
  const auto timeline = tracks.timeline();
  if (!timeline || tracks.rows().empty()) {
    const std::string error = printable(tracks.error());
    draw_text(
        plot,
        !error.empty() ? error : (tracks.is_reading_ticks() ? "reading…" : "No track is left to show here"),
        theme().dim, Align::centre);
  }
  if (!timeline) return;
  const TrackScene scene = scene_of(document, *timeline,
                                    {names,
                                     plot,
                                     {document.shown_view(), plot.width()},
                                     line_height,
                                     std::round(tracks.scroll),
                                     tracks.fixed_lines()});
  {
    std::optional<DrawingCopy> copy;
    if (wants_copy) copy.emplace(whole);
    draw_time_axis({axis.left, axis.top + em(0.2F), axis.right, axis.bottom}, scene.plot.scale.span, 0ns,
                   document.style());
    if (counters) draw_counter_tracks(document, *counters, of_counters, scene.plot.scale);
    paint_track_names(scene);
    paint_tracks(scene);
    paint_selection(document, scene.plot, axis);
    paint_wakeups(scene);
    draw_marks(document, {axis.left, axis.top - em(0.1F), axis.right, axis.top + em(0.5F)}, scene.plot.scale);
    if (copy)
      copy_ = copy->svg("Timeline, " + document.style().range(scene.plot.scale.span),
                        caveats_of_timeline(document));
  }
  draw_scroll_bar({plot.right + em(0.1F), plot.top, plot.right + em(0.6F), plot.bottom}, tracks.scroll,
                  plot.height() / line_height, tracks.height());
  follow_mouse_on_axis(document, axis, scene.plot.scale);
  follow_mouse_on_names(document, scene);
  follow_mouse_on_tracks(document, scene);
  draw_menu(document);
}

}  // namespace corescope
