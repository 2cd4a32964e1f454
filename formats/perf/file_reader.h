#pragma once

#include "formats/bytes/compression.h"
#include "formats/error.h"
#include "formats/import/input_stream.h"
#include "formats/perf/file_description.h"

namespace corescope {

/// Reads perf.data, in file or pipe mode, in the order in which it was written.
class PerfFileReader {
 public:
  /// Throws `MalformedData` if not even the events can be read. `progress` follows the data of file mode.
  PerfFileReader(InputStream input, const ReadProgress& progress, WarningSink warn);

  /// The next of the kernel's records, valid until the next call. An empty view marks the end of one of
  /// perf's rounds over its rings. Where the file is cut or damaged, the records end with a warning.
  std::optional<std::string_view> next();

  /// In pipe mode it grows while the records are read.
  const PerfDescription& description() const { return description_; }

 private:
  void open_file_mode(const ReadProgress& progress);
  void read_features(const File& file, std::string_view present, uint64_t offset);
  std::optional<std::string_view> next_unpacked();
  std::optional<std::string_view> next_stored();
  void apply(uint32_t type, std::string_view record);

  InputStream input_;
  WarningSink warn_;
  PerfDescription description_;
  /// Empty if the data runs to the end of the input.
  std::optional<uint64_t> data_left_;
  /// The last record, and any payload behind it.
  uint64_t to_skip_ = 0;
  Decompressor decompressor_;
  /// A record may straddle two compressed ones.
  std::string unpacked_;
  size_t unpacked_used_ = 0;
};

}  // namespace corescope
