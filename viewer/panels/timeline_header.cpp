#include "viewer/panels/timeline_header.h"

#include "analysis/waits/wait_walk.h"
#include "answers/words/caveat_words.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/axis_tracks.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/track_painting.h"

namespace corescope {
namespace {

/// What the tracks do not show, the gravest first; empty if nothing.
std::string lack_of_tracks(Document& document) {
  const TimelineTracks& tracks = document.timeline();
  if (tracks.is_reading_ticks()) return "reading…";
  if (document.options.tracks_of == TrackOwners::cpus) return {};
  if (tracks.is_reading_waits()) return "reading the waits…";
  if (const std::string error = tracks.error_of_waits(); !error.empty())
    return "no waits: " + printable(error);
  if (const TimelineWaits* waits = tracks.waits()) {
    if (const std::vector<std::string> labels = label_caveats({.waits = waits->caveats}); !labels.empty())
      return labels.front();
  }
  if (const auto timeline = tracks.timeline(); timeline && timeline->active > TimelineTracks::kMostThreads)
    return fmt::format("the busiest {} of {} threads", format_count(TimelineTracks::kMostThreads),
                       format_count(timeline->active));
  return has_waits(document.recording(), document.view) ? "" : "no waits were recorded";
}

void draw_track_legend(Rect& line, TrackOwners owners) {
  const auto entry = [&line](std::string_view label) {
    return take_legend_entry(line, label).value_or(Rect());
  };
  const bool is_of_threads = owners == TrackOwners::threads;
  if (const Rect box = is_of_threads ? entry("moved") : Rect(); box.width() != 0)
    fill_shape({box.min(), {box.right, box.top}, {(box.left + box.right) / 2, box.bottom}}, theme().text);
  hatch(entry("unknown"), kNoTicksColour);
  if (is_of_threads) fill(entry("waiting"), mix(theme().panel, kWaitingColour, 0.5F));
  Rect queue = entry("runnable");
  fill(queue.take_bottom(queue.height() * 0.4F), kRunnableColour);
}

}  // namespace

void draw_timeline_header(Document& document, Rect line) {
  for (const auto& [label, owners] :
       {std::pair{"By thread", TrackOwners::threads}, {"By CPU", TrackOwners::cpus}}) {
    if (!take_button(line, label, document.options.tracks_of == owners)) continue;
    document.options.tracks_of = owners;
    document.timeline().scroll = 0;
  }
  line.take_left(em(0.5F));
  if (begin_menu("#counters", "Counters", line.take_left(em(6)).grown(-1, -em(0.1F)),
                 document.options.tracks.any())) {
    add_counter_items(document.options.tracks);
    ImGui::EndPopup();
  }
  if (const size_t hidden = document.timeline().choices().hidden.size();
      hidden != 0 && take_button(line, fmt::format("Show {} hidden", hidden).c_str()))
    document.timeline().change_choices().hidden.clear();
  line.take_left(em(0.5F));
  const auto timeline = document.timeline().timeline();
  std::string text = lack_of_tracks(document);
  if (text.empty() && timeline)
    text = timeline->has_single_ticks ? "single ticks" : "columns of " + format_duration(timeline->column);
  draw_text(line, text, theme().dim);
  // The legend keeps its entries while the text comes and goes.
  line.take_left(std::max(em(9), width_of(text)));
  draw_track_legend(line, document.options.tracks_of);
}

}  // namespace corescope
