#include "formats/text/table.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "formats/text/printable.h"

namespace corescope {
namespace {

std::string csv_field(const TableValue& value, int decimals) {
  if (std::holds_alternative<std::monostate>(value)) return {};
  std::string text =
      value_text(value, std::holds_alternative<WallTime>(value) ? 6 : decimals, {absl::UTCTimeZone(), false});
  return std::holds_alternative<std::string>(value) ? csv_text(std::move(text)) : text;
}

double number_in(const TableValue& value) {
  if (const auto* whole = std::get_if<int64_t>(&value)) return static_cast<double>(*whole);
  const auto* number = std::get_if<double>(&value);
  return number != nullptr ? *number : -std::numeric_limits<double>::infinity();
}

}  // namespace

std::string csv_text(std::string text) {
  if (text.find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

size_t Table::column_of(std::string_view key) const {
  return static_cast<size_t>(std::ranges::find(columns, key, &TableColumn::key) - columns.begin());
}

size_t Table::keep_largest(std::string_view key, size_t count) {
  if (const size_t column = column_of(key); column < columns.size())
    std::ranges::stable_sort(rows, std::greater(),
                             [column](const auto& row) { return number_in(row[column]); });
  const size_t cut = rows.size() - std::min(rows.size(), count);
  rows.resize(rows.size() - cut);
  return cut;
}

std::string value_text(const TableValue& value, int decimals, const TimeStyle& style) {
  if (const auto* whole = std::get_if<int64_t>(&value)) return std::to_string(*whole);
  if (const auto* number = std::get_if<double>(&value))
    return decimals < 0 ? fmt::format("{:.10g}", *number) : fmt::format("{:.{}f}", *number, decimals);
  if (const auto* text = std::get_if<std::string>(&value)) return printable(*text);
  if (const auto* time = std::get_if<WallTime>(&value)) return style.time_of_day(*time, decimals);
  return "-";
}

std::string table_text(const Table& table, const TimeStyle& style, bool with_dates) {
  std::vector<std::string> lines(table.rows.size() + 1);
  for (size_t place = 0; place < table.columns.size(); ++place) {
    const TableColumn& column = table.columns[place];
    if (column.heading.empty()) continue;
    std::vector<std::string> cells{column.heading};
    bool is_words = false;
    for (const auto& row : table.rows) {
      const WallTime* const dated =
          with_dates && style.wall_clock ? std::get_if<WallTime>(&row[place]) : nullptr;
      cells.push_back((dated != nullptr ? style.date(*dated) + " " : "") +
                      value_text(row[place], column.decimals, style));
      is_words = is_words || std::holds_alternative<std::string>(row[place]) ||
                 std::holds_alternative<WallTime>(row[place]);
    }
    // One long name does not push all other rows apart.
    const size_t width = std::min<size_t>(std::ranges::max(cells, {}, &std::string::size).size(), 48);
    for (size_t line = 0; line < lines.size(); ++line)
      lines[line] += is_words ? fmt::format("{:<{}}  ", cells[line], width)
                              : fmt::format("{:>{}}  ", cells[line], width);
  }
  std::string text;
  for (const std::string& line : lines) text.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  return text;
}

std::string table_csv(const Table& table, bool with_keys) {
  std::string text;
  const auto add = [&](size_t place, const std::string& field) {
    text.append(field).push_back(place + 1 == table.columns.size() ? '\n' : ',');
  };
  for (size_t place = 0; with_keys && place < table.columns.size(); ++place)
    add(place, table.columns[place].key);
  for (const auto& row : table.rows) {
    for (size_t place = 0; place < row.size(); ++place)
      add(place, csv_field(row[place], table.columns[place].decimals));
  }
  return text;
}

}  // namespace corescope
