#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string_view>
#include <vector>

// profile.proto, as Go and many other profilers write it. All text points into the bytes that were parsed.

namespace corescope {

struct PprofValueType {
  std::string_view type;
  std::string_view unit;
};

struct PprofMapping {
  uint64_t start = 0;
  uint64_t file_offset = 0;
  std::string_view path;
  std::string_view build_id;  ///< Most often hexadecimal.
};

struct PprofFunction {
  std::string_view name;
  std::string_view file;
};

struct PprofLine {
  uint64_t function = 0;
  uint32_t line = 0;  ///< 0 if unknown.
};

struct PprofLocation {
  uint64_t mapping = 0;  ///< 0 if there is none.
  uint64_t address = 0;
  /// Innermost first. All but the last are inlined. Empty if the address has no name.
  std::vector<PprofLine> lines;
};

struct PprofLabel {
  std::string_view key;
  std::string_view text;  ///< Empty if the label is a number.
  int64_t number = 0;
  std::string_view unit;
};

/// All that was sampled with one stack and one set of labels.
struct PprofRow {
  std::vector<uint64_t> locations;  ///< Leaf first.
  std::vector<int64_t> values;      ///< One for each sample type.
  std::vector<PprofLabel> labels;
};

/// Every id in it is a key of its table.
struct PprofProfile {
  std::vector<PprofValueType> sample_types;
  PprofValueType period_type;
  int64_t period = 0;
  int64_t time_nanos = 0;  ///< Unix time; 0 if unknown, as is the duration.
  int64_t duration_nanos = 0;
  std::string_view main_program;
  std::vector<std::string_view> comments;  ///< The first few.

  std::vector<std::string_view> strings;
  absl::flat_hash_map<uint64_t, PprofMapping> mappings;
  absl::flat_hash_map<uint64_t, PprofFunction> functions;
  absl::flat_hash_map<uint64_t, PprofLocation> locations;
  /// Still encoded, since they are most of a file: see `decode_pprof_row`.
  std::vector<std::string_view> rows;
  /// The bytes end inside a field, or stop being protobuf. What came before is here.
  bool is_cut = false;
};

/// The format has no magic number, so this goes by the layout of the fields at the start.
bool is_pprof(std::string_view start);

// Both throw `MalformedData` if something is damaged, or refers to an entry that is not there.
PprofProfile parse_pprof(std::string_view bytes);
void decode_pprof_row(const PprofProfile& profile, std::string_view bytes, PprofRow& row);

}  // namespace corescope
