#include "viewer/panels/flame_panel.h"

#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

void show_frame_tooltip(const Profile& profile, uint32_t position) {
  const FlameTree& tree = profile.tree;
  const FlameNode& node = tree.nodes[position];
  const FlameName& name = tree.name_of(position);
  std::string more = name.role == FrameRole::inlined ? "\nInlined" : "";
  if (!name.module.empty()) more += "\n" + name.module;
  const std::vector<LineShare> lines = hottest_lines(profile, name.text, 5);
  if (!lines.empty()) more += "\nIts hottest lines, under any caller:";
  for (const LineShare& line : lines)
    more += fmt::format("\n    {:.1f}%  {}", percent_of(line.value.weight, tree.total().weight),
                        describe_line(line));
  show_tooltip(name.text,
               fmt::format("{:.1f}% of the selection: {}\n{:.1f}% in itself{}",
                           percent_of(node.total.weight, tree.total().weight), tree.describe(node.total),
                           percent_of(node.self.weight, tree.total().weight), more));
}

void draw_role_legend(Rect& rect) {
  for (const auto& [label, role] :
       {std::pair{"JIT", FrameRole::jit}, {"kernel", FrameRole::kernel}, {"user", FrameRole::user}}) {
    draw_text(rect.take_right(width_of(label)), label, kDimText);
    const Rect room = rect.take_right(em(2.1F));
    fill({room.left + em(1), room.middle() - em(0.4F), room.left + em(1.8F), room.middle() + em(0.4F)},
         flame_colour({"b", "", role}), 2);
  }
}

std::string why_empty(const ProfileJob::Answer& answer) {
  if (!answer.error.empty()) return printable(answer.error);
  if (answer.request.event.empty()) return "This file has counters, and no stacks";
  const auto& counts = answer.result.all_by_kind;
  if (std::ranges::max(counts) == 0)
    return answer.result.losses.empty() ? "No samples were taken here"
                                        : "The samples of this selection were lost";
  const bool all_idle =
      std::ranges::count(counts, 0) == kSampleKinds - 1 && counts[index_of(SampleKind::idle)] != 0;
  return all_idle ? "Idle: nothing ran here" : "No sample here matches the layer and the filter";
}

}  // namespace

void FlamePanel::zoom_to(uint32_t node) {
  zoom_ = node;
  width_.reset();
  frames_to_scroll_ = 2;
}

void FlamePanel::prepare(const Document& document, float width, const std::string& pattern) {
  if (document.profile() != profile_) {
    profile_ = document.profile();
    pattern_.reset();
    zoom_to(0);
  }
  if (!profile_) return;
  const FlameTree& tree = profile_->result.tree;
  if (std::exchange(pattern_, pattern) != pattern) search_ = search_flame(tree, pattern);
  if (std::exchange(width_, width) == width) return;
  boxes_ = lay_out_flame(tree, zoom_, width);
  rows_ = boxes_.empty() ? 0 : std::ranges::max(boxes_, {}, &FlameBox::depth).depth + 1;
}

void FlamePanel::draw_header(Rect header, bool is_stale) {
  draw_role_legend(header);
  if (is_zoomed() && draw_button("Reset zoom", header.take_right(em(6.5F)).grown(0, -em(0.25F)))) zoom_to(0);
  header.take_left(draw_text(header, "Flame graph", kText) + em(0.7F));
  if (is_stale || !profile_) {
    draw_text(header, "reading…", kDimText);
    return;
  }
  const FlameTree& tree = profile_->result.tree;
  header.take_left(draw_text(header, tree.describe(tree.total()), kDimText) + em(1));
  if (!search_.error.empty()) {
    draw_text(header, "The search is no regular expression: " + printable(search_.error), kMatchColour);
  } else if (!search_.names.empty()) {
    draw_text(
        header,
        fmt::format("{:.1f}% match the search", percent_of(search_.matched.weight, tree.total().weight)),
        kMatchColour);
  }
}

void FlamePanel::draw_frames(float opacity) {
  const FlameTree& tree = profile_->result.tree;
  const float row = em(1.25F);
  const float visible = ImGui::GetWindowHeight();
  const float height = std::max(visible, row * static_cast<float>(rows_));
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  mouse_area("frames", {corner.x, corner.y, corner.x + width_.value_or(1), corner.y + height});
  if (frames_to_scroll_ > 0) {
    --frames_to_scroll_;
    // The root stays in view unless that would hide where the time went.
    const float hot_top = height - (row * static_cast<float>(hot_path_depth(tree, zoom_) + 3));
    ImGui::SetScrollY(std::clamp(hot_top, 0.0F, height - visible));
  }

  const float window_top = ImGui::GetWindowPos().y;
  std::optional<std::pair<uint32_t, Rect>> hovered;
  for (const FlameBox& box : boxes_) {
    const float bottom = corner.y + height - (row * static_cast<float>(box.depth));
    if (bottom < window_top || bottom - row > window_top + visible) continue;
    const Rect cell{corner.x + std::round(box.left), bottom - row, corner.x + std::round(box.right), bottom};
    if (cell.width() < 1) continue;
    const Rect face{cell.left, cell.top, cell.right - (cell.width() > 2 ? 1.0F : 0.0F), cell.bottom - 1};
    const FlameName& name = tree.name_of(box.node);
    const Colour colour = search_.matches(tree.nodes[box.node].name) ? kMatchColour : flame_colour(name);
    fill(face, mix(kPanel, colour, box.depth < tree.nodes[zoom_].depth ? 0.6F * opacity : opacity));
    if (face.width() > em(1.8F)) draw_text(face.grown(-em(0.25F), 0), name.text, kFlameText);
    if (ImGui::IsItemHovered() && cell.contains(ImGui::GetIO().MousePos)) hovered = {box.node, face};
  }
  if (ImGui::IsItemClicked(ImGuiMouseButton_Right)) zoom_to(0);
  if (!hovered) return;
  ImGui::GetWindowDrawList()->AddRect(hovered->second.min(), hovered->second.max(), packed(rgb(0xffffff)), 0,
                                      0, 2);
  show_frame_tooltip(profile_->result, hovered->first);
  if (ImGui::IsItemClicked()) zoom_to(hovered->first);
}

void FlamePanel::draw(const Document& document, const Desktop& desktop, Rect rect,
                      const std::string& pattern) {
  Rect plot = draw_card(rect);
  const Rect header = plot.take_top(em(2));
  plot.take_bottom(em(0.3F));
  if (desktop.pressed(Shortcut::back_out)) zoom_to(0);
  // The scroll bar goes in the card's margin, so the graph keeps its width with or without one.
  prepare(document, std::max(1.0F, plot.width()), pattern);
  draw_header(header, document.is_selecting());
  if (!profile_ || plot.height() < 1) return;
  if (profile_->result.tree.total().samples == 0) {
    draw_text(plot, why_empty(*profile_), kDimText, Align::centre);
    return;
  }
  ImGui::SetCursorScreenPos(plot.min());
  if (ImGui::BeginChild("flame", {plot.width() + em(0.6F), plot.height()}))
    draw_frames(document.is_selecting() ? 0.75F : 1);
  ImGui::EndChild();
}

}  // namespace corescope
