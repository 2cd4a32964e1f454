#include "viewer/panels/timeline_view.h"

#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/heat_widgets.h"

namespace corescope {
namespace {

Rect box_in(Rect row, const TimeScale& scale, WallInterval span) {
  const auto x_of = [&](WallTime time) { return row.left + static_cast<float>(scale.pixel_of(time)); };
  const float left = x_of(span.start);
  const float right = x_of(span.end);
  return {left, row.top, std::max(left + 1, right - (right - left > 2 ? 1.0F : 0.0F)), row.bottom - 1};
}

std::string turn_label(const Turn& turn) {
  constexpr std::array<std::string_view, kTurnStateNames.size()> kLabels = {
      "", "idle", " waits", "no ticks", "lost", "not recorded"};
  const bool has_thread = turn.state == TurnState::run || turn.state == TurnState::wait;
  return fmt::format("{}{}{}", has_thread ? turn.thread.comm : "", kLabels[index_of(turn.state)],
                     turn.behind.empty() ? "" : " behind " + turn.behind);
}

Colour turn_colour(const Turn& turn) {
  switch (turn.state) {
    case TurnState::run: return flame_colour({turn.thread.comm, "", FrameRole::jit});
    case TurnState::wait: return rgb(0xf7857a);
    case TurnState::no_ticks: return kNoTicksColour;
    case TurnState::lost: return kLostColour;
    default: return mix(theme().panel, theme().line, 0.5F);
  }
}

void draw_turns(const Document& document, std::span<const Turn> turns, bool waits, Rect row,
                const TimeScale& scale) {
  float reached = -1;
  const Turn* hovered = nullptr;
  for (const Turn& turn : turns) {
    if ((turn.state == TurnState::wait) != waits || !turn.span.overlaps(scale.span)) continue;
    const Rect box = box_in(row, scale, turn.span);
    if (box.right <= reached) continue;
    reached = box.right;
    fill(box, turn_colour(turn));
    const bool is_empty = turn.state == TurnState::idle || turn.state == TurnState::not_recorded;
    if (box.width() > em(1.8F))
      draw_text(box.grown(-em(0.25F), 0), turn_label(turn), is_empty ? theme().dim : kFlameText);
    if (box.grown(1, 0).contains(ImGui::GetIO().MousePos)) hovered = &turn;
  }
  if (hovered == nullptr || !ImGui::IsItemHovered()) return;
  show_tooltip(turn_label(*hovered),
               fmt::format("{} from {}, for {}\n{}", cpu_label(hovered->cpu),
                           document.style().time_of_day(hovered->span.start, hovered->is_exact ? 6 : 3),
                           format_duration(hovered->span.length()),
                           hovered->is_exact ? "Exact, from the scheduler" : "Right to a tick"));
}

std::string describe_timeline(const StackTimelineJob::Answer& answer) {
  const Query& query = answer.request.query;
  const bool is_exact = std::ranges::any_of(answer.result.turns, &Turn::is_exact);
  return fmt::format(
      "{}, {} in order{}. Ctrl+wheel zooms, a drag pans, a click replays from there",
      query.tids.size() == 1 ? fmt::format("Thread {}", query.tids.front()) : describe_cpus(query.cpus),
      counted(answer.result.series.ticks.size(), "sample"), is_exact ? "" : "; waits need `record --sched`");
}

}  // namespace

void TimelineView::prepare(const Document& document,
                           const std::shared_ptr<const StackTimelineJob::Answer>& answer, float width) {
  const TickSeries& series = answer->result.series;
  if (std::exchange(answer_, answer) != answer) {
    view_ = answer->request.query.span;
    laid_out_.reset();
    pattern_.reset();
  }
  if (std::exchange(pattern_, document.options.pattern) != document.options.pattern)
    search_ = search_names(series.names, document.options.pattern);
  if (std::exchange(laid_out_, std::pair(view_, width)) == std::pair(view_, width)) return;
  boxes_ = lay_out_timeline(series, view_, TimeScale{view_, width}.length_of(em(0.13F)));
  rows_ = boxes_.empty() ? 0 : std::ranges::max(boxes_, {}, &TimelineBox::depth).depth + 1;
}

void TimelineView::follow_mouse(Document& document, Rect area, const TimeScale& scale) {
  const ImGuiIO& io = ImGui::GetIO();
  const WallInterval bounds = answer_->request.query.span;
  const Gesture gesture = read_gesture(area);
  if (gesture.kind == Gesture::Kind::click && !document.is_selecting())
    document.start_playback().seek(scale.time_at(gesture.to.x));
  if (gesture.kind == Gesture::Kind::drag) view_ = panned(view_, scale.length_of(-io.MouseDelta.x), bounds);
  if (ImGui::IsItemHovered() && io.KeyCtrl && io.MouseWheel != 0)
    view_ = zoomed(view_, scale.time_at(gesture.to.x), std::pow(0.7, io.MouseWheel), bounds, 100us);
}

void TimelineView::draw_stacks(Document& document, const TimeScale& scale) {
  const TickSeries& series = answer_->result.series;
  const float row = em(1.25F);
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const float window_top = ImGui::GetWindowPos().y;
  const Rect area{corner.x, corner.y, corner.x + static_cast<float>(scale.width),
                  corner.y + std::max(ImGui::GetWindowHeight(), row * static_cast<float>(rows_))};
  mouse_area("stacks", area);
  for (const TimelineBox& box : boxes_) {
    const float top = area.top + (row * static_cast<float>(box.depth));
    if (top + row < window_top || top > window_top + ImGui::GetWindowHeight() ||
        !box.span.overlaps(scale.span))
      continue;
    const Tick& tick = series.ticks[box.tick];
    const uint32_t name = box.name;
    const std::string& text = box.depth == 0 ? series.threads[tick.thread].comm : series.names[name].text;
    const Rect face = box_in({area.left, top, area.right, top + row}, scale, box.span);
    const Colour own =
        box.depth == 0 ? flame_colour({.role = FrameRole::thread}) : flame_colour(series.names[name]);
    fill(face, search_.matches(name) ? kMatchColour : own);
    if (face.width() > em(1.8F)) draw_text(face.grown(-em(0.25F), 0), text, kFlameText);
    if (ImGui::IsItemHovered() && face.contains(ImGui::GetIO().MousePos))
      show_tooltip(text, fmt::format("{} from {}, for about {}", cpu_label(tick.cpu),
                                     document.style().time_of_day(box.span.start, 3),
                                     format_duration(box.span.length())));
  }
  if (const auto& playback = document.playback(); playback && playback->window().overlaps(scale.span))
    outline_selection(box_in({area.left, window_top, area.right, window_top + ImGui::GetWindowHeight()},
                             scale, playback->window())
                          .grown(-2, -3));
  follow_mouse(document, area, scale);
}

void TimelineView::draw(Document& document, Rect plot, Rect line) {
  const auto answer = document.recording().has_times() ? document.stack_timeline() : nullptr;
  if (!answer || !answer->error.empty() || answer->result.series.is_too_long) {
    const std::string waiting = document.recording().has_times() ? "reading…" : "This file has no times";
    const std::string too_long =
        fmt::format("The selection has more than {} ticks; select a shorter time", format_count(kMostTicks));
    draw_text(plot, !answer ? waiting : (answer->error.empty() ? too_long : printable(answer->error)),
              theme().dim, Align::centre);
    return;
  }
  prepare(document, answer, plot.width());
  draw_text(line, describe_timeline(*answer), theme().dim);
  const TimeScale scale{view_, plot.width()};
  draw_time_axis(plot.take_bottom(em(1.5F)), view_, 0ns, document.style());
  const std::vector<Turn>& turns = answer->result.turns;
  for (const bool waits : {false, true}) {
    if (waits && std::ranges::count(turns, TurnState::wait, &Turn::state) == 0) break;
    const Rect row = plot.take_top(em(1.25F));
    mouse_area(waits ? "waits" : "turns", row);
    draw_turns(document, turns, waits, row, scale);
    follow_mouse(document, row, scale);
  }
  plot.take_top(em(0.3F));
  if (plot.height() < 1) return;
  ImGui::SetCursorScreenPos(plot.min());
  if (ImGui::BeginChild("timeline", {plot.width() + em(0.6F), plot.height()})) draw_stacks(document, scale);
  ImGui::EndChild();
}

}  // namespace corescope
