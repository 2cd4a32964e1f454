#include "viewer/panels/source_view.h"

#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"

namespace corescope {
namespace {

std::string why_not_shown(const SourceListing& listing, const FlameName& function) {
  const std::string path = printable(listing.path);
  constexpr std::string_view kRemedy =
      "Give `corescope view` the folder with the recorded version, as --source DIR.";
  switch (listing.fault) {
    case SourceFault::not_found: return fmt::format("{} is not on this machine. {}", path, kRemedy);
    case SourceFault::too_large:
      return fmt::format("{} is larger than {}.", path, format_size(kLargestSource));
    case SourceFault::changed_since:
      return fmt::format("{} has changed since this code ran, so its lines may be others. {}", path, kRemedy);
    case SourceFault::other_text:
      return fmt::format("{} does not have this function where the recording has it. {}", path, kRemedy);
    case SourceFault::unchecked:
      return path +
             " cannot be told from another file of that name, since none of its sampled functions has a "
             "name.";
    default: break;
  }
  const bool can_be_symbolized = function.role == FrameRole::user || function.role == FrameRole::inlined;
  return std::string("No sample has a line of this function.") +
         (can_be_symbolized
              ? " `corescope symbolize` adds the lines of native code that has debug information."
              : "");
}

void draw_hot_lines(const Profile& profile, std::span<const LineShare> lines, Rect rect) {
  draw_rows("lines", rect, lines.size(), em(1.45F), [&](size_t place, Rect row) {
    const LineShare& line = lines[place];
    draw_text(draw_share(row, percent_of(line.value.weight, profile.tree.total().weight), theme().accent),
              describe_line(line), theme().text);
    if (ImGui::IsItemHovered())
      show_tooltip(fmt::format("{}:{}", line.file, line.line), profile.tree.describe(line.value));
  });
}

void draw_source_line(const SourceListing& listing, const FlameTree& tree, uint32_t number, Rect row) {
  const std::string& text = listing.lines[number - 1];
  const Rect share = row.take_left(em(3.6F));
  const auto samples = listing.samples.find(number);
  if (samples != listing.samples.end()) {
    const double percent = percent_of(samples->second.weight, tree.total().weight);
    fill({share.left, row.top, row.right, row.bottom},
         faded(theme().found, 0.1F + (0.35F * static_cast<float>(percent / 100))));
    draw_text(share, fmt::format("{:.1f}%", percent), theme().text, Align::right);
    if (ImGui::IsItemHovered()) show_tooltip(text, tree.describe(samples->second));
  }
  draw_text(row.take_left(em(3)), std::to_string(number), theme().dim, Align::right);
  // The font's spaces are too narrow to show an indent.
  const size_t indent = std::min(text.find_first_not_of(' '), text.size());
  row.take_left(em(0.7F) + (em(0.4F) * static_cast<float>(indent)));
  draw_text(row, std::string_view(text).substr(indent), theme().text);
}

}  // namespace

void SourceView::draw(Document& document, uint32_t name, Rect rect) {
  const auto answer = document.source(name);
  if (!answer) return;
  const Profile& profile = answer->request.profile->result;
  const FlameName& function = profile.tree.names[answer->request.name];
  const SourceListing& listing = answer->result;
  if (!answer->error.empty() || listing.fault != SourceFault::none) {
    draw_paragraph(rect, answer->error.empty() ? why_not_shown(listing, function) : printable(answer->error),
                   theme().dim);
    draw_hot_lines(profile, listing.own, rect);
    return;
  }
  Rect heading = rect.take_top(em(1.4F));
  heading.take_right(draw_text(heading,
                               function.role == FrameRole::javascript ? "each function with its calls"
                                                                      : "each line with its calls",
                               theme().dim, Align::right) +
                     em(1));
  draw_text(heading, printable(listing.path), theme().dim);
  const float line = em(1.2F);
  const uint32_t hottest = listing.own.front().line;
  const auto earlier = std::exchange(shown_, answer);
  std::optional<size_t> at_top;
  if (!earlier || earlier->result.path != listing.path || earlier->result.own.front().line != hottest)
    at_top =
        hottest - std::min<size_t>(hottest, static_cast<size_t>(std::max(1.0F, rect.height() / line / 2)));
  if (at_top) scroll_next_rows_to(line * static_cast<float>(*at_top));
  draw_rows("source", rect, listing.lines.size(), line, [&](size_t place, Rect row) {
    draw_source_line(listing, profile.tree, static_cast<uint32_t>(place + 1), row);
  });
}

}  // namespace corescope
