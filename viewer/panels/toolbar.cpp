#include "viewer/panels/toolbar.h"

#include <ranges>

#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "viewer/panels/imgui_setup.h"

namespace corescope {
namespace {

struct Layer {
  const char* name;
  KindSet kinds;
  Shortcut shortcut;
};

constexpr std::array<Layer, 4> kLayers = {{{"busy", kBusyKinds, Shortcut::layer_busy},
                                           {"user", only(SampleKind::user), Shortcut::layer_user},
                                           {"kernel", only(SampleKind::kernel), Shortcut::layer_kernel},
                                           {"softirq", only(SampleKind::softirq), Shortcut::layer_softirq}}};

/// True when Enter is pressed in it.
bool draw_field(const char* id, const char* hint, Rect rect, std::string& text, bool take_focus) {
  constexpr size_t kRoomToType = 4096;
  ImGui::SetCursorScreenPos({rect.left, std::round(rect.middle() - (ImGui::GetFrameHeight() / 2))});
  ImGui::SetNextItemWidth(rect.width());
  if (take_focus) ImGui::SetKeyboardFocusHere();
  std::string buffer = text;
  buffer.resize(text.size() + kRoomToType);
  if (ImGui::InputTextWithHint(id, hint, buffer.data(), buffer.size(), ImGuiInputTextFlags_AutoSelectAll)) {
    text = buffer.substr(0, buffer.find('\0'));
  }
  return ImGui::IsItemDeactivated() && is_enter_down();
}

void draw_layers(Document& document, const Desktop& desktop, Rect& room) {
  for (const Layer& layer : kLayers | std::views::reverse) {
    const bool clicked =
        draw_button(layer.name, room.take_right(em(4.2F)), document.filter.kinds == layer.kinds);
    if (ImGui::IsItemHovered()) {
      show_tooltip(fmt::format("Show {} time (key {})", layer.name, &layer - kLayers.data() + 1),
                   "in the heatmaps and the flame graph");
    }
    if (clicked || desktop.pressed(layer.shortcut)) document.filter.kinds = layer.kinds;
    room.take_right(2);
  }
}

void draw_filter(Query& filter, Rect& room) {
  const std::string text = describe_filters(filter);
  if (text.empty()) return;
  const std::string label = "Only " + text;
  Rect chip = room.take_right(std::min(width_of(label) + em(2.2F), em(14)));
  mouse_area("filter", chip);
  fill(chip, mix(kPanel, kAccent, ImGui::IsItemHovered() ? 0.45F : 0.3F), em(0.25F));
  draw_text(chip.take_right(em(1.4F)), "×", kText, Align::centre);
  chip.take_left(em(0.6F));
  draw_text(chip, label, kText);
  if (ImGui::IsItemHovered()) show_tooltip(label, "Click to remove the filter");
  if (ImGui::IsItemClicked()) filter = {.span = filter.span, .event = filter.event, .kinds = filter.kinds};
  room.take_right(em(0.8F));
}

void draw_host(const Document& document, Rect room) {
  const Recording& recording = document.recording();
  const SegmentHeader& header = recording.latest_header();
  const std::string host = header.fact("hostname");
  room.take_left(em(0.7F));
  room.take_left(draw_text(room, printable(host.empty() ? base_name(recording.path()) : host), kText) +
                 em(0.8F));
  const TimeStyle& style = document.style();
  std::string facts = style.wall_clock
                          ? style.date(document.view.start) + " " + style.zone_name(document.view.start)
                          : "no wall clock";
  if (recording.cpus().back() != kUnknownCpu) facts += "  ·  " + counted(recording.cpus().size(), "CPU");
  if (!document.filter.event.empty() && document.filter.event != "cpu-clock")
    facts += "  ·  " + document.filter.event;
  if (header.fact("scope") != "machine" && !header.fact("scope").empty())
    facts += "  ·  only " + header.fact("scope");
  if (!header.fact("kernel").empty()) facts += "  ·  Linux " + header.fact("kernel");
  draw_text(room, printable(facts), kDimText);
}

}  // namespace

void Toolbar::draw_go_to(Document& document, const Desktop& desktop, Rect rect) {
  const std::string before = time_;
  const bool entered = draw_field("##time", "Go to time (G)", rect, time_, desktop.pressed(Shortcut::go_to));
  if (ImGui::IsItemHovered() && !ImGui::IsItemActive()) {
    show_tooltip("Select a second", "14:03:07, 2026-12-25 14:03:07, @1798212791, mono:90.155, +12.5s or -5m");
  }
  if (time_ != before || ImGui::IsMouseClicked(ImGuiMouseButton_Left)) complaint_.clear();
  if (!entered || time_.empty()) return;
  try {
    document.go_to(time_);
    time_.clear();
  } catch (const Error& error) {
    complaint_ = error.what();
  }
}

void Toolbar::draw(Document& document, const Desktop& desktop, Rect rect) {
  const float top = std::round(rect.middle() - (ImGui::GetFrameHeight() / 2));
  Rect room{rect.left, top, rect.right, top + ImGui::GetFrameHeight()};
  draw_field("##search", "Search functions (/)",
             room.take_right(std::min(em(20), std::round(rect.width() / 4))), pattern,
             desktop.pressed(Shortcut::search));
  room.take_right(em(0.45F));
  draw_layers(document, desktop, room);
  room.take_right(em(0.8F));
  if (document.recording().has_times()) draw_go_to(document, desktop, room.take_right(em(11)));
  room.take_right(em(0.8F));
  draw_filter(document.filter, room);
  draw_host(document, room);
}

}  // namespace corescope
