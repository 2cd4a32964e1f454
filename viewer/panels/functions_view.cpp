#include "viewer/panels/functions_view.h"

#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "viewer/panels/controls.h"
#include "viewer/panels/flame_view.h"

namespace corescope {

void FunctionsView::choose(uint32_t name) {
  const Profile& profile = profile_->result;
  chosen_ = profile.tree.names[name].text;
  neighbours_ = neighbours_of(profile.tree, name);
  lines_ = hottest_lines(profile, chosen_, 100);
  if (const auto row = std::ranges::find(rows_, name, &FunctionShare::name); row != rows_.end())
    reveal_ = row - rows_.begin();
}

void FunctionsView::prepare(const Document& document) {
  if (std::exchange(profile_, document.profile()) != document.profile()) {
    pattern_.reset();
    next_choice_.reset();
  }
  if (const auto name = std::exchange(next_choice_, std::nullopt)) choose(*name);
  if (std::exchange(pattern_, document.options.pattern) == document.options.pattern) return;
  const FlameTree& tree = profile_->result.tree;
  const FlameSearch search = search_flame(tree, document.options.pattern);
  rows_ = profile_->result.functions;
  std::erase_if(rows_,
                [&](const FunctionShare& row) { return !search.names.empty() && !search.matches(row.name); });
  if (by_total_)
    std::ranges::stable_sort(rows_, std::greater(),
                             [](const FunctionShare& row) { return row.total.weight; });
  const auto kept = std::ranges::find_if(
      rows_, [&](const FunctionShare& row) { return tree.names[row.name].text == chosen_; });
  if (!rows_.empty()) choose((kept != rows_.end() ? *kept : rows_.front()).name);
}

void FunctionsView::draw_table(Document& document, Rect table, Rect headings) {
  const FlameTree& tree = profile_->result.tree;
  const float number = em(4.2F);
  const float module = table.width() > em(36) ? em(9) : 0;
  for (const auto& [title, by_total] : {std::pair{"self", false}, {"total", true}}) {
    Rect place = headings.take_left(number);
    mouse_area(title, place);
    if (ImGui::IsItemClicked())
      std::tie(by_total_, pattern_, chosen_) = std::tuple(by_total, std::nullopt, "");
    if (by_total == by_total_) draw_icon(Icon::down, place.take_left(em(1.8F)), theme().text);
    draw_text(place.grown(-em(0.3F), 0), title, by_total == by_total_ ? theme().text : theme().dim,
              Align::right);
  }
  headings.take_left(em(0.7F));
  draw_text(headings.take_right(module), "module", theme().dim);
  draw_text(headings, counted(rows_.size(), "function"), theme().dim);

  draw_rows(
      "functions", table, rows_.size(), em(1.45F),
      [&](size_t place, Rect row) {
        const FunctionShare& function = rows_[place];
        const FlameName& name = tree.names[function.name];
        if (name.text == chosen_) fill(row, faded(theme().accent, 0.25F), 2);
        for (const FlameValue& value : {function.self, function.total})
          draw_share(row.take_left(number), percent_of(value.weight, tree.total().weight),
                     flame_colour(name));
        row.take_left(em(0.7F));
        draw_text(row.take_right(module), base_name(name.module), theme().dim);
        draw_text(row.grown(-1, 0), name.text, theme().text);
        if (ImGui::IsItemClicked()) next_choice_ = function.name;
        if (!ImGui::IsItemHovered()) return;
        show_tooltip(
            name.text,
            fmt::format("In itself: {}\nWith its callees: {}\nDouble click to see when and where it ran",
                        tree.describe(function.self), tree.describe(function.total)));
        if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left))
          document.options.pattern = exact_pattern(name.text);
      },
      std::exchange(reveal_, std::nullopt));
}

void FunctionsView::draw_calls(const char* title, Rect rect, const std::vector<CallShare>& calls) {
  const FlameTree& tree = profile_->result.tree;
  draw_text(rect.take_top(em(1.6F)), calls.empty() ? fmt::format("{}: none", title) : title, theme().dim);
  draw_rows(title, rect, calls.size(), em(1.45F), [&](size_t place, Rect row) {
    const FlameName& name = tree.names[calls[place].name];
    draw_text(draw_share(row, percent_of(calls[place].value.weight, tree.total().weight), flame_colour(name)),
              name.text, theme().text);
    if (ImGui::IsItemHovered()) show_tooltip(name.text, tree.describe(calls[place].value));
    if (ImGui::IsItemClicked() && name.role > FrameRole::thread) next_choice_ = calls[place].name;
  });
}

void FunctionsView::draw(Document& document, Rect plot, Rect headings) {
  prepare(document);
  if (rows_.empty()) {
    draw_text(plot, "No function here matches the search", theme().dim, Align::centre);
    return;
  }
  const float table_width = std::round(plot.width() * 0.52F);
  draw_table(document, plot.take_left(table_width), headings.take_left(table_width));
  plot.take_left(em(1.4F));
  headings.take_left(em(1.4F));
  draw_text(headings, chosen_, theme().accent);

  if (!lines_.empty()) {
    Rect lines = plot.take_bottom(std::round(plot.height() / 2));
    const FlameTree& tree = profile_->result.tree;
    draw_text(lines.take_top(em(1.6F)), "Hot lines", theme().dim);
    draw_rows("lines", lines, lines_.size(), em(1.45F), [&](size_t place, Rect row) {
      const LineShare& line = lines_[place];
      draw_text(draw_share(row, percent_of(line.value.weight, tree.total().weight), theme().accent),
                describe_line(line), theme().text);
      if (ImGui::IsItemHovered())
        show_tooltip(fmt::format("{}:{}", line.file, line.line), tree.describe(line.value));
    });
  }
  draw_calls("Callers", plot.take_left(std::floor((plot.width() - em(1)) / 2)), neighbours_.callers);
  plot.take_left(em(1));
  draw_calls("Callees", plot, neighbours_.callees);
}

}  // namespace corescope
