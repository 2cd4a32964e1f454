#include "viewer/panels/functions_view.h"

#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "viewer/model/filter_parts.h"
#include "viewer/panels/controls.h"

namespace corescope {

void FunctionsView::prepare(Document& document) {
  const std::string& wanted = document.options.function;
  if (std::exchange(profile_, document.profile()) != document.profile()) pattern_.reset();
  if (pattern_ == document.options.pattern && shown_ == wanted) return;
  const Profile& profile = profile_->result;
  const bool is_newly_wanted = shown_ != wanted;
  pattern_ = document.options.pattern;
  const FlameSearch search = search_flame(profile.tree, document.options.pattern);
  const auto is_wanted = [&](const FunctionShare& row) {
    return profile.tree.names[row.name].text == wanted;
  };
  rows_ = profile.functions;
  std::erase_if(rows_, [&](const FunctionShare& row) {
    return !search.names.empty() && !search.matches(row.name) && !(is_newly_wanted && is_wanted(row));
  });
  if (by_total_)
    std::ranges::stable_sort(rows_, std::greater(),
                             [](const FunctionShare& row) { return row.total.weight; });
  const auto found = std::ranges::find_if(rows_, is_wanted);
  reveal_ = found == rows_.end() ? 0 : found - rows_.begin();
  name_ = rows_.empty() ? 0 : rows_[*reveal_].name;
  if (!wanted.empty() && std::ranges::none_of(profile.functions, is_wanted)) name_ = 0;
  shown_ = wanted;
  foci_ = {};
}

void FunctionsView::draw_table(Document& document, Rect table, Rect headings) {
  const FlameTree& tree = profile_->result.tree;
  const float number = em(4.2F);
  const float module = table.width() > em(22) ? std::round(table.width() * 0.23F) : 0;
  bool opens_menu = false;
  for (const auto& [title, by_total] : {std::pair{"self", false}, {"total", true}}) {
    Rect place = headings.take_left(number);
    mouse_area(title, place);
    if (ImGui::IsItemClicked())
      std::tie(by_total_, pattern_, document.options.function) = std::tuple(by_total, std::nullopt, "");
    if (by_total == by_total_) draw_icon(Icon::down, place.take_left(em(1.8F)), theme().text);
    draw_text(place.grown(-em(0.3F), 0), title, by_total == by_total_ ? theme().text : theme().dim,
              Align::right);
  }
  headings.take_left(em(0.7F));
  draw_text(headings.take_right(module), "library", theme().dim);
  draw_text(headings, counted(rows_.size(), "function"), theme().dim);

  draw_rows(
      "functions", table, rows_.size(), em(1.45F),
      [&](size_t place, Rect row) {
        const FunctionShare& function = rows_[place];
        const FlameName& name = tree.names[function.name];
        if (function.name == name_) fill(row, faded(theme().accent, 0.25F), 2);
        for (const FlameValue& value : {function.self, function.total})
          draw_share(row.take_left(number), percent_of(value.weight, tree.total().weight),
                     flame_colour(name));
        row.take_left(em(0.7F));
        draw_text(row.take_right(module), base_name(name.module), theme().dim);
        row.take_right(em(0.5F));
        draw_text(row, name.text, theme().text);
        if (ImGui::IsItemClicked()) document.options.function = name.text;
        if (is_right_click()) std::tie(menu_, opens_menu) = std::pair(ClickedFrame{{name}}, true);
        if (!ImGui::IsItemHovered()) return;
        show_tooltip(
            name.text,
            fmt::format("In itself: {}\nWith its callees: {}\nDouble click to see when and where it ran",
                        tree.describe(function.self), tree.describe(function.total)));
        if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left))
          document.options.pattern = exact_pattern(name.text);
      },
      std::exchange(reveal_, std::nullopt));
  if (opens_menu) ImGui::OpenPopup("function");
  if (!menu_ || !ImGui::BeginPopup("function")) return;
  add_frame_items(document, *menu_);
  ImGui::EndPopup();
}

void FunctionsView::draw_sandwich(Document& document, Rect rect) {
  const auto answer = document.sandwich(name_);
  if (!answer || !answer->error.empty()) return;
  const FlameTree& whole = answer->request.profile->result.tree;
  const float height = std::floor(rect.height() / 2);
  for (const bool are_callees : {false, true}) {
    const FlameTree& tree = are_callees ? answer->result.callees : answer->result.callers;
    Rect half = rect.take_top(height);
    Rect labels = half.take_left(em(3.6F));
    if (are_callees) draw_text(labels.take_top(em(1.25F)), "Itself", theme().accent);
    draw_text(are_callees ? labels.take_top(em(1.25F)) : labels.take_bottom(em(1.25F)),
              are_callees ? "Callees" : "Callers", theme().dim);
    const auto details = [&](uint32_t node) {
      const FlameValue& value = tree.nodes[node].total;
      return fmt::format("{:.1f}% of the function's time, and {:.1f}% of the selection: {}\n{}",
                         percent_of(value.weight, tree.total().weight),
                         percent_of(value.weight, whole.total().weight), tree.describe(value),
                         tree.name_of(node).module);
    };
    const size_t place = are_callees ? 1 : 0;
    halves_[place].draw(
        document, half,
        {{answer, &tree}, are_callees, answer->request.name != name_, details, {}, !are_callees},
        foci_[place]);
  }
}

void FunctionsView::draw(Document& document, Rect plot, Rect headings) {
  prepare(document);
  if (rows_.empty()) {
    draw_text(plot, "No function here matches the search", theme().dim, Align::centre);
    return;
  }
  const float table_width = std::round(plot.width() * 0.45F);
  draw_table(document, plot.take_left(table_width), headings.take_left(table_width));
  plot.take_left(em(1.4F));
  headings.take_left(em(1.4F));
  if (name_ == 0) {
    draw_paragraph(plot, printable(shown_) + " is not in this selection", theme().dim);
    return;
  }
  FunctionPart& part = document.options.function_part;
  if (take_button(headings, "Sandwich", part == FunctionPart::sandwich)) part = FunctionPart::sandwich;
  if (take_button(headings, "Source", part == FunctionPart::source)) part = FunctionPart::source;
  headings.take_left(em(0.7F));
  draw_text(headings, profile_->result.tree.names[name_].text, theme().accent);
  if (part == FunctionPart::sandwich) draw_sandwich(document, plot);
  if (part == FunctionPart::source) source_.draw(document, name_, plot);
}

}  // namespace corescope
