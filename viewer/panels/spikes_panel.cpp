#include "viewer/panels/spikes_panel.h"

#include "analysis/spikes/spike_table.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "viewer/panels/controls.h"

namespace corescope {
namespace {

constexpr float kSpikeRow = 2.7F;

void show_spike_tooltip(const Document& document, const SpikeReport& report, const Spike& spike) {
  std::string details = fmt::format("{}, {}\n{}", describe_cpus(spike.cpus),
                                    document.style().range(spike.span), spike.describe_shares());
  if (spike.group) details += "\n" + describe_group(report, report.groups[*spike.group]);
  for (const WallMark& mark : spike.marks)
    details += fmt::format("\n{}  {}", document.style().time_of_day(mark.time, 3),
                           shortened(printable(mark.text), 120));
  show_tooltip(spike_cause(spike), details);
}

}  // namespace

std::string spike_cause(const Spike& spike) {
  constexpr std::array<std::string_view, kSpikePatternNames.size()> kWords = {
      "saturated", "burst", "kernel", "softirq", "other code", "hopping", "stall", "quiet"};
  std::string text(kWords[index_of(spike.pattern)]);
  if (!spike.process.empty()) text += ": " + spike.process;
  return spike.function.empty() ? text : text + " in " + spike.function;
}

float SpikesPanel::preferred_height(const Document& document) {
  const size_t count = document.spikes() ? document.spikes()->result.spikes.size() : 0;
  return em(2.9F) + (em(kSpikeRow) * static_cast<float>(std::max<size_t>(count, 1)));
}

void SpikesPanel::draw(Document& document, Rect rect) {
  Rect room = draw_card(rect);
  Rect header = take_panel_header(room, Panel::spikes, document.options.filling);
  header.take_left(draw_text(header, "Spikes", theme().text) + em(0.7F));
  const auto answer = document.spikes();
  if (!answer || answer->result.spikes.empty()) {
    const std::string none = !answer || answer->result.notes.empty()
                                 ? "None stands out"
                                 : "None; " + shell_wording().of(answer->result.notes.front());
    draw_paragraph(room, !answer ? "searching…" : (answer->error.empty() ? none : printable(answer->error)),
                   theme().dim);
    return;
  }
  const SpikeReport& report = answer->result;
  const auto selected = document.selected_spike();
  const std::string total =
      fmt::format("{}, {} unusual", format_count(report.spikes.size()),
                  format_count(std::ranges::count_if(report.spikes, &Spike::is_unusual)));
  header.take_left(
      draw_text(header, selected ? fmt::format("{} of {}", *selected + 1, total) : total, theme().dim));
  if (const std::string hint = "N for the next"; width_of(hint) + em(0.8F) < header.width())
    draw_text(header, hint, theme().dim, Align::right);
  const bool is_new = std::exchange(selected_, selected) != selected;
  draw_rows(
      "spikes", room, report.spikes.size(), em(kSpikeRow),
      [&](size_t place, Rect row) {
        const Spike& spike = report.spikes[place];
        if (place == selected) fill(row, faded(theme().accent, 0.25F), 2);
        row = row.grown(-em(0.35F), -em(0.15F));
        Rect first = row.take_top(row.height() / 2);
        first.take_right(draw_text(first, format_duration(spike.span.length()), theme().text, Align::right));
        draw_text(
            first,
            fmt::format("{}   {}", document.style().time_of_day(spike.span.start, 1),
                        spike.cpus.size() > 1 ? counted(spike.cpus.size(), "CPU") : cpu_label(spike.cpu)),
            theme().text);
        const bool is_related =
            place != 0 && spike.incident && spike.incident == report.spikes[place - 1].incident;
        draw_text(row, (is_related ? "+ " : "") + spike_cause(spike),
                  spike.is_unusual ? theme().found : theme().dim);
        if (ImGui::IsItemHovered()) show_spike_tooltip(document, report, spike);
        if (ImGui::IsItemClicked()) document.select_spike(place);
      },
      is_new ? selected : std::nullopt);
}

}  // namespace corescope
