#include "viewer/panels/flame_view.h"

#include "viewer/panels/controls.h"

namespace corescope {

void FlameView::prepare(const FlameContent& content, float width, const std::string& pattern,
                        const std::vector<std::string>& focus) {
  if (tree_ != content.tree) pattern_.reset();
  if (std::tie(tree_, hangs_down_, focus_) != std::tie(content.tree, content.hangs_down, focus)) {
    std::tie(tree_, hangs_down_, focus_) = std::tie(content.tree, content.hangs_down, focus);
    zoom_ = node_of(*tree_, focus);
    width_.reset();
    frames_to_scroll_ = 2;
  }
  if (std::exchange(pattern_, pattern) != pattern) search_ = search_flame(*tree_, pattern);
  if (std::exchange(width_, width) == width) return;
  boxes_ = lay_out_flame(*tree_, zoom_, width);
  rows_ = boxes_.empty() ? 0 : std::ranges::max(boxes_, {}, &FlameBox::depth).depth + 1;
}

float FlameView::first_scroll(const FlameContent& content, float row, float height) const {
  if (hangs_down_) return row * (static_cast<float>(tree_->nodes[zoom_].depth) - 1);
  if (content.shares_root) return height;
  // The root stays in view unless that would hide where the time went.
  return height - (row * static_cast<float>(hot_path_depth(*tree_, zoom_) + 3));
}

void FlameView::draw_frames(const FlameContent& content, std::vector<std::string>& focus) {
  const FlameTree& tree = *tree_;
  const float row = em(1.25F);
  const float visible = ImGui::GetWindowHeight();
  const float height = std::max(visible, row * static_cast<float>(rows_));
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  mouse_area("frames", {corner.x, corner.y, corner.x + width_.value_or(1), corner.y + height});
  if (frames_to_scroll_ > 0) {
    --frames_to_scroll_;
    ImGui::SetScrollY(std::clamp(first_scroll(content, row, height), 0.0F, height - visible));
  }

  const float window_top = ImGui::GetWindowPos().y;
  const float opacity = content.is_stale ? 0.75F : 1;
  std::optional<std::pair<uint32_t, Rect>> hovered;
  for (const FlameBox& box : boxes_) {
    const float from_root = row * (static_cast<float>(box.depth) - (content.shares_root ? 1.0F : 0.0F));
    const float bottom = corner.y + (hangs_down_ ? from_root + row : height - from_root);
    const Rect cell{corner.x + std::round(box.left), bottom - row, corner.x + std::round(box.right), bottom};
    if (from_root < 0 || bottom < window_top || cell.top > window_top + visible || cell.width() < 1) continue;
    const Rect face{cell.left, cell.top, cell.right - (cell.width() > 2 ? 1.0F : 0.0F), cell.bottom - 1};
    const FlameName& name = tree.name_of(box.node);
    const Colour own = content.colour ? content.colour(box.node) : flame_colour(name);
    fill(face, mix(theme().panel, search_.matches(tree.nodes[box.node].name) ? kMatchColour : own,
                   box.depth < tree.nodes[zoom_].depth ? 0.6F * opacity : opacity));
    if (face.width() > em(1.8F)) draw_text(face.grown(-em(0.25F), 0), name.text, kFlameText);
    if (cell.contains(ImGui::GetIO().MousePos)) hovered = {box.node, face};
  }
  if (!hovered && is_right_click()) focus.clear();
  if (!hovered || !ImGui::IsItemHovered()) return;
  if (is_right_click()) {
    menu_ = clicked_node(tree, hovered->first);
    ImGui::OpenPopup("frame");
  }
  outline(hovered->second, theme().text);
  show_tooltip(tree.name_of(hovered->first).text, content.details(hovered->first));
  if (ImGui::IsItemClicked()) focus = names_to(tree, hovered->first);
}

void FlameView::draw(Document& document, Rect plot, const FlameContent& content,
                     std::vector<std::string>& focus) {
  // The scroll bar goes in the card's margin, so the graph keeps its width with or without one.
  prepare(content, std::max(1.0F, plot.width()), document.options.pattern, focus);
  ImGui::SetCursorScreenPos(plot.min());
  ImGui::PushID(this);
  if (ImGui::BeginChild("flame", {plot.width() + em(0.6F), std::max(1.0F, plot.height())})) {
    draw_frames(content, focus);
    if (menu_ && ImGui::BeginPopup("frame")) {
      add_frame_items(document, *menu_);
      if (ImGui::MenuItem("Reset the zoom", "Esc", false, is_zoomed())) focus.clear();
      ImGui::EndPopup();
    }
  }
  ImGui::EndChild();
  ImGui::PopID();
}

}  // namespace corescope
