#include "viewer/panels/status_line.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "answers/words/caveat_words.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

void draw_warnings(const std::vector<std::string>& warnings, Rect& line) {
  if (warnings.empty()) return;
  const std::string text =
      warnings.size() == 1 ? shortened(printable(warnings.front()), 70) : counted(warnings.size(), "warning");
  const Rect place = line.take_right(std::min(width_of(text) + em(1), line.width() / 2));
  draw_text(place, text, theme().lost, Align::right);
  mouse_area("warnings", place);
  if (!ImGui::IsItemHovered()) return;
  std::string all;
  for (const std::string& warning : warnings) all += printable(warning) + "\n";
  show_tooltip(counted(warnings.size(), "warning"), all);
}

/// `widest` is the share of the line that they may take.
void draw_view_caveats(const Caveats& caveats, Rect& line, float widest) {
  const std::vector<std::string> labels = label_caveats(caveats);
  if (labels.empty()) return;
  const std::string text = fmt::format("In view: {}", fmt::join(labels, "; "));
  const Rect place = line.take_right(std::min(width_of(text) + em(1), line.width() * widest));
  draw_text(place, text, theme().lost, Align::right);
  mouse_area("caveats", place);
  if (ImGui::IsItemHovered())
    show_tooltip("In view", fmt::to_string(fmt::join(describe_caveats(caveats, "the view"), "\n")));
}

void draw_hints(Rect line) {
  constexpr auto kHints =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"?", "all keys"},
                                                                    {"Click", "select a spike"},
                                                                    {"Drag", "select a range"},
                                                                    {"Wheel", "zoom"},
                                                                    {"Right drag", "pan"},
                                                                    {"Z", "zoom to selection"},
                                                                    {"Home", "show all"},
                                                                    {"N", "next spike"},
                                                                    {"W", "wall of CPUs"},
                                                                    {"Space", "replay"}});
  for (const auto& [keys, effect] : kHints) {
    if (width_of(keys) + width_of(effect) + em(0.4F) > line.width()) break;
    line.take_left(draw_text(line, keys, theme().text) + em(0.4F));
    line.take_left(draw_text(line, effect, theme().dim) + em(1.3F));
  }
}

}  // namespace

void StatusLine::report(const std::function<std::string()>& action) {
  try {
    if (const std::string message = action(); !message.empty())
      std::tie(message_, is_failure_) = std::pair(printable(message), false);
  } catch (const std::exception& error) {
    std::tie(message_, is_failure_) = std::pair(printable(shell_wording().of_failure(error)), true);
  }
}

void StatusLine::draw(const Document& document, Rect line) const {
  draw_warnings(document.live().warnings(), line);
  draw_view_caveats(document.view_caveats(), line, message_.empty() ? 1 : 0.5F);
  if (!message_.empty()) {
    draw_text(line, message_, is_failure_ ? theme().found : theme().accent);
  } else if (const RE2 search(document.options.pattern, RE2::Quiet); !search.ok()) {
    draw_text(line, "The search is no regular expression: " + printable(search.error()), theme().found);
  } else {
    draw_hints(line);
  }
}

}  // namespace corescope
