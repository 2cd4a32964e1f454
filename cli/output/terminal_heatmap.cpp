#include "cli/output/terminal_heatmap.h"

#include <fmt/color.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "formats/picture/heat_painting.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr size_t kLabelColumns = 9;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The characters alone tell every state and level apart, so colour is only a help.
char cell_character(const HeatCell& cell, float full_share) {
  constexpr std::string_view kLevels = ":-=+*#%@";
  if (cell.has_loss) return '!';
  if (cell.state == CellState::not_recorded) return ' ';
  if (cell.state == CellState::no_ticks) return '?';
  if (cell.has_peak) return '^';
  if (cell.share == 0) return '.';
  return kLevels[std::min(kLevels.size() - 1, static_cast<size_t>(cell.share / full_share * kLevels.size()))];
}

std::string cell_text(const HeatCell& cell, float full_share, size_t repeat, const TerminalLook& look) {
  std::string characters(repeat, cell_character(cell, full_share));
  if (!look.colour || cell.state == CellState::not_recorded) return characters;
  const Colour back = cell_colour(cell, full_share);
  const Colour front =
      cell.has_loss ? kLostColour : mix(back, cell.share / full_share > 0.5F ? kBackground : kText, 0.3F);
  return fmt::format(fmt::bg(fmt::rgb(back.red, back.green, back.blue)) |
                         fmt::fg(fmt::rgb(front.red, front.green, front.blue)),
                     "{}", characters);
}

std::string axis_text(WallInterval span, size_t columns, Nanos shortest, const TimeStyle& style) {
  const TimeScale scale{span, static_cast<double>(columns)};
  std::string line;
  for (const AxisTick& tick : axis_ticks(span, std::max(shortest, scale.length_of(15)), style)) {
    const auto column = static_cast<size_t>(std::lround(scale.x_of(tick.time)));
    if (column < line.size() || (column + tick.label.size() >= columns && !line.empty())) continue;
    line.resize(column, ' ');
    line += "^" + tick.label;
  }
  return fmt::format("{:>{}} {}\n", style.zone_name(span.start), kLabelColumns - 1, line);
}

}  // namespace

TerminalLook TerminalLook::of_standard_output() {
  TerminalLook look;
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
    look.width = size.ws_col;
  look.width =
      std::clamp<size_t>(parse_number<size_t>(environment("COLUMNS")).value_or(look.width), 30, 2000);
  look.colour =
      ::isatty(STDOUT_FILENO) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  return look;
}

size_t TerminalLook::plot_columns() const { return width - kLabelColumns - 1; }

std::string lanes_text(const HeatGrid& grid, const TimeStyle& style, const TerminalLook& look) {
  const size_t repeat = std::clamp<size_t>(look.plot_columns() / grid.columns, 1, 4);
  std::string text;
  const auto lane = [&](const std::string& label, std::span<const HeatCell> cells) {
    text += fmt::format("{:>{}} ", label, kLabelColumns - 1);
    for (const HeatCell& cell : cells) text += cell_text(cell, 1, repeat, look);
    text += '\n';
  };
  if (grid.cpus.size() != 1) lane("all", grid.combined());
  for (size_t row = 0; row < grid.cpus.size(); ++row) lane(cpu_label(grid.cpus[row]), grid.row(row));
  return text + axis_text(grid.span(), grid.columns * repeat, 0ns, style);
}

std::string subsecond_text(const HeatGrid& grid, float full_share, const TimeStyle& style,
                           const TerminalLook& look) {
  const auto rows = static_cast<size_t>(1s / grid.step);
  const size_t seconds = grid.columns / rows;
  const size_t repeat = std::clamp<size_t>(look.plot_columns() / seconds, 1, 10);
  std::string text;
  for (size_t row = rows; row-- > 0;) {
    const int64_t milliseconds = static_cast<int64_t>(row) * grid.step / 1ms;
    text += fmt::format("{:>{}} ", milliseconds % 100 == 0 ? fmt::format("{} ms", milliseconds) : "",
                        kLabelColumns - 1);
    for (size_t second = 0; second < seconds; ++second)
      text += cell_text(grid.combined()[(second * rows) + row], full_share, repeat, look);
    text += '\n';
  }
  return text + axis_text(grid.span(), seconds * repeat, 1s, style);
}

std::string legend_text(const std::string& layer, float full_share, const TerminalLook& look) {
  std::string text = "0 ";
  for (int level = 0; level < 8; ++level) {
    text += cell_text({1, (static_cast<float>(level) + 0.5F) / 8, CellState::measured, false}, 1, 1, look);
  }
  text += " " + scale_label(full_share, layer);
  for (const LegendEntry& entry : kHeatLegend)
    text += fmt::format("  [{}] {}", cell_text(entry.cell, 1, 1, look), entry.label);
  return text + "\n";
}

}  // namespace corescope
