#include "fleet/database/schema.h"

#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "formats/text/time_style.h"

namespace corescope {
namespace {

std::vector<Column> segment_columns() {
  std::vector<Column> columns = columns_of<SegmentPlace>();
  columns[0].type = "Date";
  columns[1].type = "DateTime";
  std::ranges::move(columns_of<Digest>(), std::back_inserter(columns));
  return columns;
}

}  // namespace

uint16_t day_of(WallTime time) { return static_cast<uint16_t>(unix_second_of(time) / (24h / 1s)); }

uint32_t unix_second_of(WallTime time) {
  return static_cast<uint32_t>(std::clamp(time.time_since_epoch(), 0ns, kMaxTime) / 1s);
}

const std::array<SchemaTable, 4>& schema_tables() {
  // Rows with one key stand for one. A shard has all the rows of a key, so it can tell that by itself.
  static const std::array<SchemaTable, 4> tables = {{
      {"files",
       {{"day", "Date"}, {"file", "UInt64"}, {"place", "UInt32"}, {"bytes", "String"}},
       "ReplacingMergeTree",
       "(file, place)",
       "file",
       16},
      {"frames",
       {{"day", "Date"}, {"key", "UInt64"}, {"role", "UInt8"}, {"name", "String"}, {"module", "String"}},
       "ReplacingMergeTree",
       "key",
       "key",
       1024},
      {"stacks",
       {{"day", "Date"}, {"key", "UInt64"}, {"frames", "Array(UInt64)"}},
       "ReplacingMergeTree",
       "key",
       "key",
       256},
      {"segments", segment_columns(), "ReplacingMergeTree(version)", "(began, host_key, id)", "host_key", 64},
  }};
  return tables;
}

std::vector<std::string> schema_statements(const std::optional<Cluster>& cluster) {
  std::vector<std::string> statements;
  for (const SchemaTable& table : schema_tables()) {
    std::vector<std::string> columns;
    columns.reserve(table.columns.size());
    for (const Column& column : table.columns)
      columns.push_back(fmt::format("`{}` {}", column.name, column.type));
    const std::string engine =
        cluster
            ? fmt::format("Distributed('{}', '{}', '{}', {})", checked_sql_name(cluster->name, "a cluster"),
                          cluster->shard_database.empty()
                              ? ""
                              : checked_sql_name(cluster->shard_database, "a database"),
                          table.name, table.sharding_key)
            : fmt::format("{} PARTITION BY day ORDER BY {} SETTINGS index_granularity = {}", table.engine,
                          table.order, table.rows_in_granule);
    statements.push_back(fmt::format("CREATE TABLE IF NOT EXISTS {} (\n  {}\n) ENGINE = {}", table.name,
                                     fmt::join(columns, ",\n  "), engine));
  }
  return statements;
}

void create_schema(Database& database, const std::optional<Cluster>& cluster) {
  const std::vector<std::string> statements = schema_statements(cluster);
  database.create();
  for (const std::string& statement : statements) database.execute(statement);
}

std::vector<std::string> drop_days_before(Database& database, WallTime time) {
  const auto engines = database.rows<std::string>(
      "SELECT engine FROM system.tables WHERE database = currentDatabase() AND name = 'segments'");
  if (engines == std::vector<std::string>{"Distributed"})
    throw Error("{} only stands for the tables of its shards; give the address of each shard in turn",
                database.address());
  std::set<std::string> dates;
  // The segments go first, so that none is ever left without its bytes or names.
  for (const SchemaTable& table : schema_tables() | std::views::reverse) {
    for (const uint16_t day : database.rows<uint16_t>(
             fmt::format("SELECT DISTINCT day FROM {} WHERE day < toDate({})", table.name, day_of(time)))) {
      const std::string date = TimeStyle{absl::UTCTimeZone()}.date(WallTime(day * 24h));
      database.execute(fmt::format("ALTER TABLE {} DROP PARTITION '{}'", table.name, date));
      dates.insert(date);
    }
  }
  return {dates.begin(), dates.end()};
}

}  // namespace corescope
