#include "viewer/panels/call_tree_view.h"

#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "viewer/panels/controls.h"

namespace corescope {
namespace {

float share_width() { return em(4.2F); }
float library_width(Rect row) { return std::min(em(12), std::round(row.width() / 5)); }
float indent_width() { return em(0.8F); }

}  // namespace

void CallTreeView::draw_row(Document& document, const CallRow& call, Rect row) {
  const FlameTree& tree = *tree_;
  const FlameNode& node = tree.nodes[call.node];
  const FlameName& name = tree.name_of(call.node);
  const bool is_inverted = document.options.is_inverted;
  if (search_.matches(node.name)) fill(row, faded(theme().match, 0.2F), 2);
  draw_text(row.take_right(library_width(row)), base_name(name.module), theme().dim);
  draw_share(row.take_left(share_width()), percent_of(node.total.weight, tree.total().weight),
             flame_colour(name));
  // In an inverted tree, the time was spent in the outermost row alone.
  const FlameValue self = is_inverted ? (node.depth == 1 ? node.total : FlameValue()) : node.self;
  if (const Rect place = row.take_left(share_width()); self.samples != 0)
    draw_share(place, percent_of(self.weight, tree.total().weight), flame_colour(name));
  deepest_in_sight_ = std::max(deepest_in_sight_, node.depth);
  row.take_left(em(0.4F) +
                (indent_width() * static_cast<float>(node.depth - std::min(node.depth, outermost_))));
  if (const Rect place = row.take_left(em(1.1F)); call.has_callees)
    draw_icon(call.is_open ? Icon::down : Icon::right, place, theme().dim);
  draw_text(row.grown(-1, 0), name.text, theme().text);

  if (!ImGui::IsItemHovered()) return;
  show_tooltip(
      name.text,
      fmt::format("{}{}{}{}", tree.describe(node.total), name.module.empty() ? "" : "\n", name.module,
                  call.has_callees
                      ? "\nClick to open or close it; double click to follow its heaviest calls to the end"
                      : ""));
  if (is_right_click()) std::tie(menu_, opens_menu_) = std::pair(clicked_node(tree, call.node), true);
  if (!ImGui::IsItemClicked()) return;
  CallTree& calls = calls_[is_inverted ? 1 : 0];
  calls.set_open(tree, call.node, !call.is_open);
  if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) calls.open_heaviest_way(tree, call.node);
  is_changed_ = true;
}

void CallTreeView::draw(Document& document, Rect plot, Rect line) {
  bool& is_inverted = document.options.is_inverted;
  if (take_button(line, "From the root", !is_inverted)) is_inverted = false;
  if (take_button(line, "Inverted", is_inverted)) is_inverted = true;
  std::shared_ptr<const FlameTree> tree(document.profile(), &document.profile()->result.tree);
  if (is_inverted) {
    const auto answer = document.bottom_up();
    if (!answer) return;
    tree = {answer, &answer->result};
  }
  const bool is_new = std::exchange(tree_, tree) != tree;
  if (is_new) pattern_.reset();
  if (is_new || std::exchange(is_changed_, false)) rows_ = calls_[is_inverted ? 1 : 0].rows_of(*tree);
  if (std::exchange(pattern_, document.options.pattern) != document.options.pattern)
    search_ = search_flame(*tree, document.options.pattern);
  line.take_left(em(0.7F));
  draw_text(
      line,
      tree->describe(tree->total()) + (is_inverted ? ": where the time went, with the callers below" : ""),
      theme().dim);

  Rect headings = plot.take_top(em(1.45F));
  const auto most_indents = static_cast<uint32_t>(std::max(1.0F, headings.width() / 4 / indent_width()));
  draw_text(headings.take_right(library_width(headings)), "library", theme().dim);
  for (const char* title : {"total", "self"})
    draw_text(headings.take_left(share_width()).grown(-em(0.35F), 0), title, theme().dim, Align::right);
  outermost_ = std::max(std::exchange(deepest_in_sight_, 0), most_indents + 1) - most_indents;
  // The time went to the end of the first way that is open.
  std::optional<size_t> reveal;
  if (is_new && !is_inverted)
    reveal =
        std::ranges::find_if(rows_, [](const CallRow& call) { return !call.is_open || !call.has_callees; }) -
        rows_.begin();
  draw_rows(
      is_inverted ? "inverted" : "calls", plot, rows_.size(), em(1.35F),
      [&](size_t place, Rect row) { draw_row(document, rows_[place], row); }, reveal);
  if (std::exchange(opens_menu_, false)) ImGui::OpenPopup("call");
  if (!menu_ || !ImGui::BeginPopup("call")) return;
  add_frame_items(document, *menu_);
  ImGui::EndPopup();
}

}  // namespace corescope
