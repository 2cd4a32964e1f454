#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/time.h"
#include "formats/text/time_style.h"

namespace corescope {

/// Empty if unknown. Text is any bytes.
using TableValue = std::variant<std::monostate, int64_t, double, std::string, WallTime>;

inline TableValue known_or_not(std::optional<double> number) {
  return number ? TableValue(*number) : TableValue();
}
inline TableValue cpu_value(CpuId cpu) {
  return cpu == kUnknownCpu ? TableValue() : TableValue(static_cast<int64_t>(cpu));
}

struct TableColumn {
  std::string key;      ///< In JSON and CSV.
  std::string heading;  ///< In text, which leaves out a column that has none.
  int decimals = 0;
};

struct Table {
  std::vector<TableColumn> columns;
  std::vector<std::vector<TableValue>> rows;
  /// What a reader must know about the rows, such as why some are missing.
  std::vector<std::string> notes;

  size_t column_of(std::string_view key) const;
  /// Keeps the `count` rows with the largest numbers in a column, the largest first. Returns how many went.
  size_t keep_largest(std::string_view key, size_t count);
};

/// Printable. Unknown is "-".
std::string value_text(const TableValue& value, int decimals, const TimeStyle& style);
/// Aligned under a line of headings.
std::string table_text(const Table& table, const TimeStyle& style, bool with_dates = false);
/// A field of CSV for printable text, which no spreadsheet takes for a formula.
std::string csv_text(std::string text);
/// Times are Unix seconds, and unknown is empty. No spreadsheet takes a text for a formula.
std::string table_csv(const Table& table, bool with_keys);

}  // namespace corescope
