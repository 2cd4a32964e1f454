// The tables of a fleet's database. docs/database.md says what each holds.
#pragma once

#include "fleet/database/database.h"
#include "fleet/rows/rows.h"

namespace corescope {

/// Days since 1970, in UTC.
uint16_t day_of(WallTime time);
uint32_t unix_second_of(WallTime time);

/// What a row of `segments` has before its digest.
struct SegmentPlace {
  uint16_t day = 0;
  uint32_t began = 0;
  uint64_t host_key = 0;
  uint64_t file = 0;        ///< A hash of its bytes.
  uint64_t lines_file = 0;  ///< The same of its source lines; 0 if it has none.

  static void columns(const auto& visit) {
    visit("day", &SegmentPlace::day);
    visit("began", &SegmentPlace::began);
    visit("host_key", &SegmentPlace::host_key);
    visit("file", &SegmentPlace::file);
    visit("lines_file", &SegmentPlace::lines_file);
  }
};

/// ClickHouse merges thousands of rows at a time, so a row must be small.
inline constexpr size_t kFilePieceBytes = 16 << 10;

struct SchemaTable {
  std::string_view name;
  std::vector<Column> columns;
  std::string_view engine, order, sharding_key;
  int rows_in_granule = 0;
};

/// In the order of writing: a row of the last says that the others have all that belongs to it.
enum class TableId : uint8_t { files, frames, stacks, segments };
const std::array<SchemaTable, 4>& schema_tables();

/// The tables that are to stand for those of a cluster's shards.
struct Cluster {
  std::string name;
  std::string shard_database;  ///< If empty, each shard's default.
};

std::vector<std::string> schema_statements(const std::optional<Cluster>& cluster);
/// Makes the database and those tables that it lacks.
void create_schema(Database& database, const std::optional<Cluster>& cluster = {});

/// Drops every day that ended before `time`, and returns their dates.
std::vector<std::string> drop_days_before(Database& database, WallTime time);

}  // namespace corescope
