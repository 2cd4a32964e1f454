#include "cli/output/table_json.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace corescope {

Json rows_json(const Table& table) {
  Json rows = Json::array();
  for (const std::vector<TableValue>& values : table.rows) {
    Json& row = rows.emplace_back(Json::object());
    for (size_t place = 0; place < values.size(); ++place) {
      const TableColumn& column = table.columns[place];
      Json& out = row[column.key];
      const double scale = std::pow(10.0, std::max(column.decimals, 2));
      if (const auto* whole = std::get_if<int64_t>(&values[place])) out = *whole;
      if (const auto* number = std::get_if<double>(&values[place]))
        out = column.decimals < 0 ? *number : std::round(*number * scale) / scale;
      if (const auto* text = std::get_if<std::string>(&values[place])) out = *text;
      if (const auto* time = std::get_if<WallTime>(&values[place])) out = unix_seconds(*time);
    }
  }
  return rows;
}

}  // namespace corescope
