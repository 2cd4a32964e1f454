#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <span>

#include "formats/bytes/byte_reader.h"
#include "formats/bytes/byte_writer.h"
#include "formats/bytes/compression.h"
#include "formats/model/readings.h"

namespace corescope {

/// Writes a segment's counter sections, each of which defines the series that it is the first to use.
class CountersEncoder {
 public:
  std::string encode(std::span<const Reading> readings, MonoTime block_start, Compressor& compressor);

 private:
  /// New entries of one table.
  struct Additions {
    size_t count = 0;
    ByteWriter bytes;
  };
  using Code = std::pair<uint32_t, uint64_t>;

  uint64_t string_id(const std::string& text);
  uint32_t series_id(const Series& series);
  uint64_t set_id(MetricSet set);
  std::vector<Code> changes_in(const Reading& reading);

  absl::flat_hash_map<std::string, uint64_t> strings_{{"", 0}};
  absl::flat_hash_map<Series, uint32_t> series_;
  absl::flat_hash_map<MetricSet, uint64_t, std::hash<MetricSet>> sets_;
  Additions new_strings_, new_series_, new_sets_;
  /// For each metric, what a reader takes a level or text to be until it is told otherwise.
  std::array<absl::flat_hash_map<uint32_t, uint64_t>, kMetrics> held_;
};

/// Valid during the visit.
struct StoredValue {
  uint32_t id = 0;  ///< The same for one series throughout a segment, and small.
  const Series* series = nullptr;
  std::optional<uint64_t> number;
  const std::string* text = nullptr;  ///< Only of a text.
};

struct StoredReading {
  MonoInterval span;
  MetricSet complete;
  std::vector<StoredValue> values;
};
using ReadingVisitor = std::function<void(const StoredReading&)>;

/// Takes a segment's counter sections in order.
class CountersDecoder {
 public:
  CountersDecoder(MetricSet wanted, MonoInterval span);

  /// Visits the readings that overlap the span and say something about a wanted metric.
  void decode(std::string_view section, MonoTime block_start, const ReadingVisitor& visit);

  /// Call after a section was missed: levels are then unknown until they change.
  void forget_levels() { held_.clear(); }

 private:
  void read_definitions(ByteReader& in);
  void read_values(ByteReader in, bool is_visited);
  void take(size_t id, uint64_t code);

  MetricSet wanted_;
  /// The levels and texts, whose values last from one reading to the next.
  MetricSet lasting_;
  MonoInterval span_;
  absl::flat_hash_map<uint64_t, std::string> strings_{{0, ""}};
  /// For each id, its place in `series_`, or one of the two marks for a series that has none.
  std::vector<uint32_t> places_;
  /// Only those that are wanted and known.
  std::vector<Series> series_;
  absl::flat_hash_map<uint64_t, MetricSet> sets_;
  std::map<uint32_t, uint64_t> held_;
  StoredReading reading_;
};

}  // namespace corescope
