#include "viewer/panels/axis_tracks.h"

#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

std::string track_value(const CounterTrack& track, double value) {
  return (value >= 1000 && value < 1e15 ? format_count(std::llround(value)) : fmt::format("{:.4g}", value)) +
         std::string(track.unit);
}

void draw_track(const CounterTrack& track, std::span<const WallInterval> columns, Rect rect,
                const TimeScale& scale, const TimeStyle& style) {
  fill(rect, mix(theme().panel, theme().line, 0.3F));
  const auto x_of = [&](WallTime time) { return rect.left + static_cast<float>(scale.pixel_of(time)); };
  const double range = std::max(track.highest - track.lowest, 1e-12);
  for (size_t column = 0; column < track.values.size(); ++column) {
    const std::optional<double>& value = track.values[column];
    if (!value) continue;
    const float top = std::round(rect.bottom - 1 -
                                 ((rect.height() - 2) * static_cast<float>((*value - track.lowest) / range)));
    Rect bar{x_of(columns[column].start), top, x_of(columns[column].end), rect.bottom};
    fill(bar.take_top(1), theme().accent);
    fill(bar, faded(theme().accent, 0.25F));
  }
  const std::string label = track.values.empty()
                                ? track.name + ": not recorded here"
                                : fmt::format("{}, up to {}", track.name, track_value(track, track.highest));
  Rect tag{rect.left, rect.top, rect.left + std::min(width_of(label) + em(0.6F), rect.width() / 2),
           rect.top + std::min(rect.height(), em(1.15F))};
  fill(tag, faded(theme().panel, 0.75F));
  draw_text(tag.grown(-em(0.25F), 0), label, theme().text);

  const ImVec2 pointer = ImGui::GetIO().MousePos;
  if (!ImGui::IsWindowHovered() || !rect.contains(pointer) || track.values.empty()) return;
  const auto column =
      std::ranges::upper_bound(columns, scale.time_at(pointer.x - rect.left), {}, &WallInterval::end);
  if (column == columns.end()) return;
  const std::optional<double>& value = track.values[static_cast<size_t>(column - columns.begin())];
  show_tooltip(fmt::format("{}: {}", track.name, value ? track_value(track, *value) : "unknown"),
               fmt::format("The mean of {} from {}", format_duration(column->length()),
                           style.time_of_day(column->start, 0)));
}

Colour mark_colour(const WallMark& mark) {
  constexpr uint8_t kWarningLevel = 4;
  if (mark.source == MarkSource::user) return theme().accent;
  return mark.level <= kWarningLevel ? theme().found : theme().dim;
}

void draw_note_bars(Document& document, Rect strip, const TimeScale& scale) {
  for (const UserNote& note : document.notes()) {
    if (!note.span.overlaps(scale.span)) continue;
    const float left = strip.left + static_cast<float>(scale.pixel_of(note.span.start));
    const Rect bar{left, strip.top,
                   std::max(left + em(0.5F), strip.left + static_cast<float>(scale.pixel_of(note.span.end))),
                   strip.top + em(0.35F)};
    fill(bar, theme().match, 2);
    if (!bar.grown(0, 2).contains(ImGui::GetIO().MousePos)) continue;
    mouse_area("note", bar.grown(0, 2));
    if (ImGui::IsItemHovered()) show_tooltip(note.text, "A note. Click to select what it is about");
    if (ImGui::IsItemClicked()) document.go_to_note(note);
  }
}

}  // namespace

float counter_tracks_height(const TracksJob::Answer& answer) {
  return em(2.3F) * static_cast<float>(std::max<size_t>(1, answer.result.tracks.size()));
}

void add_counter_items(TrackKinds& kinds) {
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    if (ImGui::MenuItem(std::string(track_title(id_at<TrackKind>(kind))).c_str(), nullptr, kinds[kind]))
      kinds.flip(kind);
  }
}

void draw_counter_tracks(const Document& document, const TracksJob::Answer& answer, Rect rect,
                         const TimeScale& scale) {
  const CounterTracks& all = answer.result;
  if (all.tracks.empty()) draw_text(rect, printable(answer.error), theme().dim, Align::centre);
  const float each = std::floor(rect.height() / static_cast<float>(std::max<size_t>(1, all.tracks.size())));
  for (const CounterTrack& track : all.tracks) {
    Rect row = rect.take_top(each);
    row.take_top(2);
    draw_track(track, all.columns, row, scale, document.style());
  }
}

void draw_marks(Document& document, Rect strip, const TimeScale& scale) {
  constexpr size_t kListed = 8;
  draw_note_bars(document, strip, scale);
  const std::span<const WallMark> marks = document.marks();
  const auto from = [&](WallTime time) { return std::ranges::lower_bound(marks, time, {}, &WallMark::time); };
  // Of those within a few pixels, the user's or else the gravest is drawn.
  for (auto first = from(scale.span.start); first != marks.end() && first->time < scale.span.end;) {
    const auto end = from(first->time + scale.length_of(em(0.3F)) + 1ns);
    const WallMark& mark = *std::ranges::min_element(first, end, {}, [](const WallMark& one) {
      return std::pair(one.source != MarkSource::user, one.level);
    });
    const float x = strip.left + static_cast<float>(std::round(scale.x_of(mark.time)));
    fill_shape({{x - em(0.33F), strip.top}, {x + em(0.33F), strip.top}, {x, strip.bottom}},
               mark_colour(mark));
    first = end;
  }

  const ImVec2 pointer = ImGui::GetIO().MousePos;
  if (!strip.contains(pointer)) return;
  const std::span near(from(scale.time_at(pointer.x - strip.left - em(0.4F))),
                       from(scale.time_at(pointer.x - strip.left + em(0.4F))));
  if (near.empty()) return;
  mouse_area("marks", strip);
  std::string lines;
  for (const WallMark& mark : near.first(std::min(kListed, near.size())))
    lines += fmt::format("{}  {}: {}\n", document.style().time_of_day(mark.time, 3),
                         mark.source == MarkSource::user ? "mark" : kMarkSourceNames[index_of(mark.source)],
                         shortened(printable(mark.text), 160));
  if (ImGui::IsItemHovered())
    show_tooltip(lines, (near.size() > kListed ? fmt::format("and {} more\n", near.size() - kListed) : "") +
                            "Click to select its second");
  if (!ImGui::IsItemClicked()) return;
  document.select({{}, dragged_cells(near.front().time, near.front().time, 1s)});
  document.follow_selection();
}

}  // namespace corescope
