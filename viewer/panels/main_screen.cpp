#include "viewer/panels/main_screen.h"

#include "answers/words/recording_words.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/commands.h"
#include "viewer/panels/details_panel.h"

namespace corescope {
namespace {

/// Takes a panel's room off the top, and the border below it, which the user may drag.
Rect take_resizable(Rect& room, const char* id, float height, float& resized, float gap) {
  const float lowest = em(6) - height;
  resized = std::clamp(resized, std::min(lowest, 0.0F), std::max(room.height() - em(8) - height, 0.0F));
  const Rect panel = room.take_top(std::round(height + resized));
  mouse_area(id, room.take_top(gap));
  if (ImGui::IsItemHovered() || ImGui::IsItemActive()) ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeNS);
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated()) resized += ImGui::GetIO().MouseDelta.y;
  return panel;
}

}  // namespace

void MainScreen::draw_side(Rect side, float gap, StatusLine& status) {
  if (document_->recording().has_times()) {
    const float height = std::min(SpikesPanel::preferred_height(*document_),
                                  side.height() * (side.height() < em(50) ? 0.25F : 0.3F));
    spikes_.draw(*document_, take_resizable(side, "below spikes", height, resized_[3], gap));
  }
  draw_details_panel(*document_, desktop_, side, notes_, status);
}

void MainScreen::draw_heatmaps(Rect& room, float gap) {
  const size_t cpus = document_->recording().cpus().size();
  const float height = room.height();
  if (document_->options.wall) {
    wall_.draw(*document_, desktop_, take_resizable(room, "below wall", height * 0.6F, resized_[2], gap));
    return;
  }
  const float lanes = LanesPanel::preferred_height(cpus, height * (cpus > 64 ? 0.4F : 0.3F));
  const float with_tracks = std::min(lanes + lanes_.tracks_height(), height * 0.5F);
  lanes_.draw(*document_, desktop_, take_resizable(room, "below lanes", with_tracks, resized_[0], gap),
              SubsecondPanel::window_in(*document_, room.width()));
  // A whole number of pixels for each of a second's fifty cells.
  const float rows = 50 * std::max(1.0F, std::floor(room.height() / 185));
  seconds_.draw(*document_, desktop_,
                take_resizable(room, "below seconds", em(4.2F) + rows, resized_[1], gap));
}

void MainScreen::name_window() {
  const Document& document = *document_;
  std::string title = printable(document.recording().path());
  if (const auto& answer = document.profile(); answer && !document.is_selecting()) {
    const Query& query = answer->request.query;
    const FlameTree& tree = answer->result.tree;
    const std::string noun =
        query.wants_waits() ? std::string(tree.counted_noun) : describe_kinds(query.kinds) + " sample";
    title += fmt::format(": {}, {}{}", describe_cpus(query.cpus),
                         document.recording().has_times() ? document.style().range(query.span) + ", " : "",
                         counted(tree.total().samples, noun));
  } else if (!title_.empty()) {
    return;
  }
  if (std::exchange(title_, title) != title) desktop_.set_title(title + " - corescope");
}

/// Each press undoes one thing.
void MainScreen::back_out() {
  Document& document = *document_;
  ViewOptions& options = document.options;
  if (notes_.stop_writing()) return;
  if (stacks_.is_zoomed(options.tab)) {
    options.focus.clear();
  } else if (document.playback()) {
    document.end_playback();
  } else if (!options.pattern.empty()) {
    options.pattern.clear();
  } else {
    options.filling.reset();
  }
}

void MainScreen::draw_all_panels(Rect room, StatusLine& status) {
  Document& document = *document_;
  const float gap = em(0.45F);
  draw_side(room.take_right(std::min(em(20), std::round(room.width() / 4))), gap, status);
  room.take_right(gap);
  if (const std::string lacks = lacking_views(document.recording()); !lacks.empty()) {
    draw_text(draw_card(room.take_top(em(2.2F))), "About this file: " + lacks, theme().dim);
    room.take_top(gap);
  }
  if (document.recording().has_times()) draw_heatmaps(room, gap);
  stacks_.draw(document, desktop_, room);
}

void MainScreen::draw_alone(Panel panel, Rect room, StatusLine& status) {
  Document& document = *document_;
  // With no spike, the first selection is the hottest cell of the lanes.
  if (!document.selection() && panel != Panel::cpus)
    document.lanes(static_cast<size_t>(HeatTexture::kWidestPicture));
  if (panel == Panel::stacks) stacks_.draw(document, desktop_, room);
  if (panel == Panel::selection) draw_details_panel(document, desktop_, room, notes_, status);
  if (panel == Panel::spikes) spikes_.draw(document, room);
  if (panel == Panel::seconds) seconds_.draw(document, desktop_, room);
  if (panel == Panel::cpus && document.options.wall) wall_.draw(document, desktop_, room);
  if (panel == Panel::cpus && !document.options.wall) lanes_.draw(document, desktop_, room, document.view);
}

void MainScreen::draw(Rect room, StatusLine& status) {
  Document& document = *document_;
  std::optional<Panel>& filling = document.options.filling;
  if (desktop_.pressed(Shortcut::back_out)) back_out();
  if (desktop_.pressed(Shortcut::note) && document.selection()) {
    notes_.start_writing();
    if (filling != Panel::selection) filling.reset();
  }
  status.report([&] {
    if (const std::string time = toolbar_.take_time(); !time.empty()) document.go_to(time);
    return apply_commands(document, desktop_);
  });
  // The first frame after a rest has all of that rest behind it.
  document.update(scaled(1s, std::min(ImGui::GetIO().DeltaTime, 0.04F)));

  toolbar_.draw(document, desktop_, room.take_top(em(2.9F)), leads_to_fleet_);
  const bool is_there =
      document.recording().has_times() || filling == Panel::stacks || filling == Panel::selection;
  if (!is_there) filling.reset();
  if (filling) {
    draw_alone(*filling, room, status);
  } else {
    draw_all_panels(room, status);
  }
  name_window();
  if (document.is_moving()) desktop_.keep_drawing();
}

}  // namespace corescope
