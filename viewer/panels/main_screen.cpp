#include "viewer/panels/main_screen.h"

#include <fmt/format.h>

#include "formats/text/folded.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/details_panel.h"

namespace corescope {
namespace {

/// Takes a panel's room off the top, and the border below it, which the user may drag.
Rect take_resizable(Rect& room, const char* id, float height, float& resized, float gap) {
  const float lowest = em(6) - height;
  resized =
      std::clamp(resized, std::min(lowest, 0.0F), std::max({room.height() - em(8) - height, lowest, 0.0F}));
  const Rect panel = room.take_top(std::round(height + resized));
  mouse_area(id, room.take_top(gap));
  if (ImGui::IsItemHovered() || ImGui::IsItemActive()) ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeNS);
  if (ImGui::IsItemActive() && !ImGui::IsItemActivated()) resized += ImGui::GetIO().MouseDelta.y;
  return panel;
}

}  // namespace

void MainScreen::apply_shortcuts() {
  WallInterval& view = document_.view;
  const WallInterval bounds = document_.bounds();
  const auto selection = document_.selection();
  const WallTime anchor = selection && view.contains(selection->span.start) ? selection->span.start
                                                                            : view.start + view.length() / 2;
  if (desktop_.pressed(Shortcut::whole_recording)) view = bounds;
  if (desktop_.pressed(Shortcut::zoom_in)) view = zoomed(view, anchor, 0.5, bounds);
  if (desktop_.pressed(Shortcut::zoom_out)) view = zoomed(view, anchor, 2, bounds);
  if (desktop_.pressed(Shortcut::earlier)) view = panned(view, -view.length() / 5, bounds);
  if (desktop_.pressed(Shortcut::later)) view = panned(view, view.length() / 5, bounds);
  if (desktop_.pressed(Shortcut::back_out) && !flame_.is_zoomed()) toolbar_.pattern.clear();
  if (!selection) return;

  if (desktop_.pressed(Shortcut::zoom_to_selection)) {
    const Nanos margin = std::max<Nanos>(selection->span.length() / 2, 50ms);
    view = kept_within({selection->span.start - margin, selection->span.end + margin}, bounds);
  }
  if (desktop_.pressed(Shortcut::copy_stacks) && document_.profile()) {
    ImGui::SetClipboardText(folded_text(document_.profile()->result.tree).c_str());
  }
  const std::vector<CpuId>& cpus = document_.recording().cpus();
  const auto chosen = std::ranges::find(cpus, document_.chosen_cpu);
  if (desktop_.pressed(Shortcut::previous_cpu) && chosen != cpus.begin())
    document_.select({{chosen[-1]}, selection->span});
  if (desktop_.pressed(Shortcut::next_cpu) && chosen + 1 != cpus.end())
    document_.select({{chosen[1]}, selection->span});
}

void MainScreen::draw_panels(Rect room) {
  const float gap = em(0.45F);
  draw_details_panel(document_, room.take_right(std::min(em(20), std::round(room.width() / 4))),
                     toolbar_.pattern);
  room.take_right(gap);

  if (const std::string lacks = document_.recording().lacking_views(); !lacks.empty()) {
    draw_text(draw_card(room.take_top(em(2.2F))), "About this file: " + lacks, kDimText);
    room.take_top(gap);
  }
  if (document_.recording().has_times()) draw_heatmaps(room, gap);
  flame_.draw(document_, desktop_, room, toolbar_.pattern);
}

void MainScreen::draw_heatmaps(Rect& room, float gap) {
  const size_t cpus = document_.recording().cpus().size();
  const float height = room.height();
  const Rect lanes = take_resizable(
      room, "below lanes", std::min(LanesPanel::preferred_height(cpus), height * (cpus > 64 ? 0.42F : 0.33F)),
      resized_[0], gap);
  Rect seconds = take_resizable(room, "below seconds",
                                em(4.2F) + (50 * std::max(2.0F, std::round(height / 280))), resized_[1], gap);
  const Rect chosen = seconds.take_left(std::floor((seconds.width() - gap) / 2));
  seconds.take_left(gap);
  const WallInterval window =
      subsecond_window(document_.view, document_.focus_time, SubsecondPanel::seconds_in(chosen.width()));
  lanes_.draw(document_, desktop_, lanes, window);
  chosen_.draw(document_, desktop_, chosen, {document_.chosen_cpu}, window);
  combined_.draw(document_, desktop_, seconds, {}, window);
}

void MainScreen::draw_status(Rect line) {
  if (const std::vector<std::string> warnings = document_.warnings(); !warnings.empty()) {
    const std::string count = counted(warnings.size(), "warning");
    const Rect place = line.take_right(width_of(count) + em(1));
    draw_text(place, count, kLostColour, Align::right);
    mouse_area("warnings", place);
    std::string all;
    for (const std::string& warning : warnings) all += printable(warning) + "\n";
    if (ImGui::IsItemHovered()) show_tooltip(count, all);
  }
  if (!toolbar_.complaint().empty()) {
    draw_text(line, printable(toolbar_.complaint()), kMatchColour);
    return;
  }
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kHints = {
      {{"Click", "select a spike"},
       {"Drag", "select a range"},
       {"Wheel", "zoom"},
       {"Right drag", "pan"},
       {"Z", "zoom to selection"},
       {"Home", "show all"},
       {"Up, Down", "another CPU"},
       {"Esc", "reset flame graph"},
       {"Ctrl+C", "copy stacks"}}};
  for (const auto& [keys, effect] : kHints) {
    if (width_of(keys) + width_of(effect) + em(0.4F) > line.width()) break;
    line.take_left(draw_text(line, keys, kText) + em(0.4F));
    line.take_left(draw_text(line, effect, kDimText) + em(1.3F));
  }
}

void MainScreen::name_window() {
  std::string title = printable(document_.recording().path());
  if (const auto& answer = document_.profile(); answer && !document_.is_selecting()) {
    title += fmt::format(
        ": {}, {}{}", describe_cpus(answer->request.cpus),
        document_.recording().has_times() ? document_.style().range(answer->request.span) + ", " : "",
        counted(answer->result.tree.total().samples, describe_kinds(answer->request.kinds) + " sample"));
  } else if (!title_.empty()) {
    return;
  }
  if (std::exchange(title_, title) != title) desktop_.set_title(title + " - corescope");
}

void MainScreen::draw() {
  apply_shortcuts();
  document_.update();
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  ImGui::SetNextWindowPos({0, 0});
  ImGui::SetNextWindowSize(size);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, 0);
  ImGui::Begin("corescope", nullptr,
               ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_NoScrollWithMouse);
  ImGui::PopStyleVar(2);
  Rect room = Rect{0, 0, size.x, size.y}.grown(-em(0.45F), 0);
  toolbar_.draw(document_, desktop_, room.take_top(em(2.9F)));
  draw_status(room.take_bottom(em(1.8F)).grown(-em(0.7F), 0));
  draw_panels(room);
  ImGui::End();
  name_window();
}

}  // namespace corescope
