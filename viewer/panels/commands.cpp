#include "viewer/panels/commands.h"

#include <imgui.h>

#include "analysis/waits/wait_walk.h"
#include "formats/text/folded.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

size_t cycled(size_t place, int steps, size_t count) {
  return (place + count + static_cast<size_t>(steps)) % count;
}

/// 1 or -1 for the key that is pressed, and 0 for neither.
int direction_of(const Desktop& desktop, Shortcut backward, Shortcut forward) {
  return static_cast<int>(desktop.pressed(forward)) - static_cast<int>(desktop.pressed(backward));
}

void move_view(Document& document, const Desktop& desktop) {
  WallInterval& view = document.view;
  const WallInterval bounds = document.bounds();
  const auto& selection = document.selection();
  if (desktop.pressed(Shortcut::whole_recording)) document.jump_to(bounds);
  if (const int closer = direction_of(desktop, Shortcut::zoom_out, Shortcut::zoom_in))
    document.zoom(selection && view.contains(selection->span.start) ? selection->span.start
                                                                    : view.start + view.length() / 2,
                  std::exp2(-closer));
  if (const int later = direction_of(desktop, Shortcut::earlier, Shortcut::later))
    view = panned(view, later * view.length() / 5, bounds);
  if (desktop.pressed(Shortcut::latest)) {
    view = kept_within({bounds.end - 1min, bounds.end}, bounds);
    document.focus_time = bounds.end;
  }
  if (desktop.pressed(Shortcut::zoom_to_selection)) document.zoom_to_selection();
}

void move_selection(Document& document, const Desktop& desktop) {
  if (const int steps = direction_of(desktop, Shortcut::back, Shortcut::forward)) document.go(steps);
  if (desktop.pressed(Shortcut::select_view)) document.select({{}, document.view});
  if (const int steps = direction_of(desktop, Shortcut::previous_spike, Shortcut::next_spike)) {
    const size_t count = document.spikes() ? document.spikes()->result.spikes.size() : 0;
    if (count == 0)
      throw Error("{}", document.spikes() || !document.recording().has_times()
                            ? "there is no spike"
                            : "the spikes are still being sought");
    const auto selected = document.selected_spike();
    document.select_spike(selected ? cycled(*selected, steps, count) : 0);
  }
  const auto selection = document.selection();
  if (!selection) return;
  if (const int steps = direction_of(desktop, Shortcut::previous_cpu, Shortcut::next_cpu)) {
    const std::vector<CpuId>& cpus = document.lane_order().cpus;
    const auto place =
        static_cast<size_t>(std::ranges::find(cpus, document.chosen_cpu) - cpus.begin() + steps);
    if (place < cpus.size()) document.select({{cpus[place]}, selection->span});
  }
  if (!document.recording().has_times()) return;
  if (desktop.pressed(Shortcut::play)) document.start_playback().play_or_pause();
  if (const int steps = direction_of(desktop, Shortcut::step_back, Shortcut::step_on)) {
    const bool is_first = !document.playback();
    document.start_playback().step(is_first ? 0 : steps);
  }
}

void change_look(Document& document, const Desktop& desktop) {
  ViewOptions& options = document.options;
  for (const LayerChoice& choice : kLayerChoices) {
    if (!desktop.pressed(choice.shortcut)) continue;
    if (choice.state != ThreadState::running) need_waits(document.recording(), document.bounds());
    if (choice.state == ThreadState::running) document.filter = while_running(document.filter);
    std::tie(options.layer, document.filter.kinds, document.filter.state) =
        std::tie(choice.layer, choice.kinds, choice.state);
  }
  if (desktop.pressed(Shortcut::wakers) && document.filter.wants_waits())
    document.filter.shows_wakers = !document.filter.shows_wakers;
  if (desktop.pressed(Shortcut::wall)) options.wall = !options.wall;
  if (desktop.pressed(Shortcut::pin)) document.toggle_pin(document.chosen_cpu);
  if (desktop.pressed(Shortcut::sort_lanes))
    document.sort_lanes(id_at<LaneSorting>(cycled(index_of(options.sorting), 1, kLaneSortingNames.size())));
  document.show_tab(id_at<Tab>(cycled(index_of(options.tab),
                                      direction_of(desktop, Shortcut::previous_tab, Shortcut::next_tab),
                                      kTabNames.size())));
  if (desktop.pressed(Shortcut::fill_window))
    options.filling = options.filling ? std::nullopt : std::optional(Panel::stacks);
  if (desktop.pressed(Shortcut::next_zone)) {
    const std::string next = document.zone().empty() ? "UTC" : (document.zone() == "UTC" ? "host" : "");
    document.set_zone(offers_zone(document, next) ? next : "");
  }
}

std::string copied(const std::string& text, const std::string& what) {
  ImGui::SetClipboardText(text.c_str());
  return "Copied " + what;
}

}  // namespace

bool offers_zone(const Document& document, const std::string& zone) {
  try {
    time_style_for({.tz = {zone.empty() ? "UTC" : zone}}, document.recording());
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string apply_commands(Document& document, const Desktop& desktop) {
  move_view(document, desktop);
  move_selection(document, desktop);
  change_look(document, desktop);
  if (!document.selection()) return {};
  if (desktop.pressed(Shortcut::baseline)) {
    document.baseline = document.question();
    document.options.tab = Tab::diff;
    return "This is the baseline now. Select another time or CPU to compare with it";
  }
  if (desktop.pressed(Shortcut::copy_view_command)) {
    const std::string command = document.view_command();
    return copied(command, command);
  }
  if (desktop.pressed(Shortcut::copy_flame_command)) {
    const std::string command =
        "corescope flame" + selection_arguments(document.question().query, document.recording());
    return copied(command, command);
  }
  if (!desktop.pressed(Shortcut::copy_stacks)) return {};
  if (document.is_selecting()) throw Error("the selection is still being read; copy it when it is shown");
  const Profile& profile = document.profile()->result;
  std::string folded;
  write_folded(profile.stacks, document.filter.wants_waits() ? &FlameValue::weight : &FlameValue::samples,
               [&folded](std::string_view line) { folded += line; });
  return copied(folded, "the stacks of " + counted(profile.tree.total().samples, profile.tree.counted_noun));
}

}  // namespace corescope
