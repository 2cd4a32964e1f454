#include "viewer/panels/flame_view.h"

namespace corescope {

std::string exact_pattern(const std::string& name) { return "^" + RE2::QuoteMeta(name) + "$"; }

void FlameView::zoom_to(uint32_t node) {
  zoom_ = node;
  width_.reset();
  frames_to_scroll_ = 2;
}

void FlameView::prepare(const FlameContent& content, float width, const std::string& pattern) {
  if (std::exchange(tree_, content.tree) != content.tree) {
    pattern_.reset();
    menu_node_ = 0;
    zoom_to(0);
  }
  if (std::exchange(hangs_down_, content.hangs_down) != content.hangs_down) zoom_to(zoom_);
  if (std::exchange(pattern_, pattern) != pattern) search_ = search_flame(*tree_, pattern);
  if (std::exchange(width_, width) == width) return;
  boxes_ = lay_out_flame(*tree_, zoom_, width);
  rows_ = boxes_.empty() ? 0 : std::ranges::max(boxes_, {}, &FlameBox::depth).depth + 1;
}

float FlameView::first_scroll(float row, float height) const {
  if (hangs_down_) return row * (static_cast<float>(tree_->nodes[zoom_].depth) - 1);
  // The root stays in view unless that would hide where the time went.
  return height - (row * static_cast<float>(hot_path_depth(*tree_, zoom_) + 3));
}

void FlameView::draw_frames(const FlameContent& content) {
  const FlameTree& tree = *tree_;
  const float row = em(1.25F);
  const float visible = ImGui::GetWindowHeight();
  const float height = std::max(visible, row * static_cast<float>(rows_));
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  mouse_area("frames", {corner.x, corner.y, corner.x + width_.value_or(1), corner.y + height});
  if (frames_to_scroll_ > 0) {
    --frames_to_scroll_;
    ImGui::SetScrollY(std::clamp(first_scroll(row, height), 0.0F, height - visible));
  }

  const float window_top = ImGui::GetWindowPos().y;
  const float opacity = content.is_stale ? 0.75F : 1;
  std::optional<std::pair<uint32_t, Rect>> hovered;
  for (const FlameBox& box : boxes_) {
    const float from_root = row * static_cast<float>(box.depth);
    const float bottom = corner.y + (hangs_down_ ? from_root + row : height - from_root);
    const Rect cell{corner.x + std::round(box.left), bottom - row, corner.x + std::round(box.right), bottom};
    if (bottom < window_top || cell.top > window_top + visible || cell.width() < 1) continue;
    const Rect face{cell.left, cell.top, cell.right - (cell.width() > 2 ? 1.0F : 0.0F), cell.bottom - 1};
    const FlameName& name = tree.name_of(box.node);
    const Colour own = content.colour ? content.colour(box.node) : flame_colour(name);
    fill(face, mix(theme().panel, search_.matches(tree.nodes[box.node].name) ? kMatchColour : own,
                   box.depth < tree.nodes[zoom_].depth ? 0.6F * opacity : opacity));
    if (face.width() > em(1.8F)) draw_text(face.grown(-em(0.25F), 0), name.text, kFlameText);
    if (cell.contains(ImGui::GetIO().MousePos)) hovered = {box.node, face};
  }
  if (ImGui::IsItemClicked(ImGuiMouseButton_Right)) {
    menu_node_ = hovered ? hovered->first : 0;
    if (menu_node_ == 0) zoom_to(0);
    if (menu_node_ != 0) ImGui::OpenPopup("frame");
  }
  if (!hovered || !ImGui::IsItemHovered()) return;
  ImGui::GetWindowDrawList()->AddRect(hovered->second.min(), hovered->second.max(), packed(theme().text), 0,
                                      0, 2);
  show_tooltip(tree.name_of(hovered->first).text, content.details(hovered->first));
  if (ImGui::IsItemClicked()) zoom_to(hovered->first);
}

void FlameView::draw_frame_menu(Document& document) {
  if (!ImGui::BeginPopup("frame")) return;
  if (menu_node_ == 0) ImGui::CloseCurrentPopup();
  const FlameName& name = tree_->name_of(menu_node_);
  const bool is_code = name.role > FrameRole::thread;
  if (ImGui::MenuItem("Copy the stack")) {
    std::string stack;
    for (const uint32_t node : tree_->path_to(menu_node_)) stack += tree_->name_of(node).text + "\n";
    ImGui::SetClipboardText(stack.c_str());
  }
  if (ImGui::MenuItem("Copy the name")) ImGui::SetClipboardText(name.text.c_str());
  ImGui::Separator();
  if (ImGui::MenuItem("Show when and where it ran", nullptr, false, is_code))
    document.options.pattern = exact_pattern(name.text);
  if (ImGui::MenuItem("Show its callers and callees", nullptr, false, is_code)) {
    document.options.pattern = exact_pattern(name.text);
    document.options.tab = Tab::functions;
  }
  if (ImGui::MenuItem("Keep only stacks with it", nullptr, false, name.role != FrameRole::note)) {
    if (is_code) document.filter.match = exact_pattern(name.text);
    if (!is_code) document.filter.comms = {name.text};
  }
  if (ImGui::MenuItem("Hide stacks with it", nullptr, false, is_code))
    document.filter.hide += (document.filter.hide.empty() ? "" : "|") + exact_pattern(name.text);
  ImGui::Separator();
  ImGui::MenuItem("Show the interpreter's frames", nullptr, &document.filter.shows_interpreter);
  if (ImGui::MenuItem("Reset the zoom", "Esc", false, is_zoomed())) zoom_to(0);
  ImGui::EndPopup();
}

void FlameView::draw(Document& document, Rect plot, const FlameContent& content) {
  // The scroll bar goes in the card's margin, so the graph keeps its width with or without one.
  prepare(content, std::max(1.0F, plot.width()), document.options.pattern);
  ImGui::SetCursorScreenPos(plot.min());
  ImGui::PushID(this);
  if (ImGui::BeginChild("flame", {plot.width() + em(0.6F), plot.height()})) {
    draw_frames(content);
    draw_frame_menu(document);
  }
  ImGui::EndChild();
  ImGui::PopID();
}

}  // namespace corescope
