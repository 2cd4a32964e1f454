#include "viewer/panels/details_panel.h"

#include <re2/re2.h>

#include <numeric>

#include "analysis/recording/labels.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/model/flame_layout.h"

namespace corescope {
namespace {

float line_height() { return em(1.45F); }

void draw_section_title(Rect& room, std::string_view title, std::string_view column = {}) {
  room.take_top(em(0.6F));
  fill(room.take_top(1), kLine);
  const Rect line = room.take_top(em(2));
  draw_text(line, title, kText);
  draw_text(line, column, kDimText, Align::right);
}

/// A name with its share as a bar behind it. It is the latest mouse area afterwards.
void draw_share_row(Rect& room, std::string_view name, double percent, Colour colour) {
  Rect line = room.take_top(line_height());
  ImGui::PushID(static_cast<int>(line.top));
  mouse_area("row", line);
  ImGui::PopID();
  if (ImGui::IsItemHovered()) fill(line.grown(0, -1), kLine, 2);
  fill({line.left, line.top + 1, line.left + std::max(2.0F, line.width() * static_cast<float>(percent / 100)),
        line.bottom - 1},
       faded(colour, 0.28F), 2);
  line = line.grown(-em(0.35F), 0);
  draw_text(line.take_right(em(3.3F)), fmt::format("{:.1f}%", percent), kText, Align::right);
  draw_text(line, name, kText);
}

void draw_kinds(Rect& room, const Profile& profile) {
  const uint64_t ticks = std::accumulate(profile.all_by_kind.begin(), profile.all_by_kind.end(), uint64_t{0});
  if (ticks == 0) return;
  constexpr std::array<Colour, kSampleKinds> kColours = {rgb(0xf3ac5c), rgb(0x85b9ec), rgb(0xc79bf2),
                                                         rgb(0x84d1a7), kDimText};
  draw_section_title(room, "Kinds", "of " + counted(ticks, "sample"));
  for (size_t kind = 0; kind < kSampleKinds; ++kind) {
    if (profile.all_by_kind[kind] == 0) continue;
    draw_share_row(room, kSampleKindNames[kind], percent_of(profile.all_by_kind[kind], ticks),
                   kColours[kind]);
  }
}

void draw_threads(Rect& room, const Profile& profile, Query& filter) {
  constexpr size_t kListed = 5;
  if (profile.threads.empty()) return;
  draw_section_title(
      room, "Threads",
      profile.threads.size() > kListed ? fmt::format("{} of {}", kListed, profile.threads.size()) : "");
  for (const ThreadShare& thread :
       std::span(profile.threads).first(std::min(kListed, profile.threads.size()))) {
    draw_share_row(room, thread.tid < 0 ? thread.name : fmt::format("{}  {}", thread.name, thread.tid),
                   percent_of(thread.value.weight, profile.tree.total().weight), kDimText);
    if (ImGui::IsItemClicked() && thread.tid >= 0) filter.tids = {thread.tid};
    if (ImGui::IsItemClicked() && thread.tid < 0) filter.comms = {thread.name};
    if (!ImGui::IsItemHovered()) continue;
    show_tooltip(
        thread.name,
        fmt::format("{}{}\n{}Click to show only this thread",
                    thread.tid < 0 ? "" : fmt::format("Thread {} of process {}: ", thread.tid, thread.pid),
                    profile.tree.describe(thread.value),
                    thread.cgroup.empty() ? "" : "In " + cgroup_label(thread.cgroup) + "\n"));
  }
}

/// Those of the functions that the search finds, or of all.
void draw_lines(Rect& room, const Profile& profile, const std::string& pattern) {
  constexpr size_t kListed = 6;
  if (profile.lines.empty()) return;
  const RE2 search(pattern, search_options(pattern));
  draw_section_title(room, "Hottest lines", pattern.empty() ? "self" : "of the search");
  size_t listed = 0;
  for (const LineShare& line : profile.lines) {
    if (listed == kListed || room.height() < line_height()) break;
    if (!RE2::PartialMatch(line.function, search)) continue;
    ++listed;
    draw_share_row(room, describe_line(line) + "  " + line.function,
                   percent_of(line.value.weight, profile.tree.total().weight), kAccent);
    if (ImGui::IsItemHovered())
      show_tooltip(line.function,
                   fmt::format("{}:{}\n{}", line.file, line.line, profile.tree.describe(line.value)));
  }
}

void draw_functions(Rect& room, const Profile& profile, std::string& pattern) {
  const FlameTree& tree = profile.tree;
  if (profile.functions.empty() || room.height() < em(4.5F)) return;
  draw_section_title(room, "Hottest functions", "self");
  for (const FunctionShare& function : profile.functions) {
    if (room.height() < line_height() || function.self.samples == 0) break;
    const FlameName& name = tree.names[function.name];
    draw_share_row(room, name.text, percent_of(function.self.weight, tree.total().weight),
                   flame_colour(name));
    if (ImGui::IsItemClicked()) {
      const std::string exactly = "^" + RE2::QuoteMeta(name.text) + "$";
      pattern = pattern == exactly ? "" : exactly;
    }
    if (!ImGui::IsItemHovered()) continue;
    show_tooltip(name.text,
                 fmt::format("In itself: {}\nWith its callees: {}\n{}{}Click to find it in the flame graph",
                             tree.describe(function.self), tree.describe(function.total), name.module,
                             name.module.empty() ? "" : "\n"));
  }
}

}  // namespace

void draw_details_panel(Document& document, Rect rect, std::string& pattern) {
  Rect room = draw_card(rect);
  Rect header = room.take_top(em(2));
  const auto& selection = document.selection();
  const auto& answer = document.profile();
  draw_text(header, "Selection", kText);
  if (!selection || !answer) return;

  if (draw_button("Copy command", header.take_right(em(7.8F)).grown(0, -em(0.25F)))) {
    ImGui::SetClipboardText(
        ("corescope flame" + selection_arguments(answer->request, document.recording())).c_str());
  }
  if (ImGui::IsItemHovered()) show_tooltip("Copy the command line that prints this selection");
  if (document.recording().has_times()) {
    const TimeStyle& style = document.style();
    const WallInterval span = selection->span;
    draw_text(room.take_top(line_height()),
              fmt::format("{}, for {}", selection->cpus.empty() ? "All CPUs" : describe_cpus(selection->cpus),
                          format_duration(span.length())),
              kAccent);
    draw_text(room.take_top(line_height()), "from " + style.full(span.start), kDimText);
    draw_text(room.take_top(line_height()), "to " + style.full(span.end), kDimText);
  }

  const Profile& profile = answer->result;
  if (const std::string losses = describe_losses(profile.losses); !losses.empty()) {
    const Rect line = room.take_top(line_height());
    draw_text(line, losses, kLostColour);
    mouse_area("losses", line);
    if (ImGui::IsItemHovered()) show_tooltip(losses, "in or around this selection");
  }
  if (profile.truncated != 0) {
    draw_text(room.take_top(line_height()),
              counted(profile.truncated, "stack") + " cut short: see [truncated]", kDimText);
  }
  draw_kinds(room, profile);
  draw_threads(room, profile, document.filter);
  draw_lines(room, profile, pattern);
  draw_functions(room, profile, pattern);
}

}  // namespace corescope
