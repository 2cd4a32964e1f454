#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/bytes/byte_reader.h"
#include "formats/bytes/byte_writer.h"
#include "formats/bytes/compression.h"
#include "formats/model/dictionary.h"

namespace corescope {

/// Writes what a dictionary has gained, as the next piece of its segment's one zstd stream.
class DictionaryEncoder {
 public:
  DictionaryEncoder();

  /// Empty if nothing is new since the last call.
  std::string encode_additions(const Dictionary& dictionary);

 private:
  void write_text(const Dictionary& dictionary, ByteWriter& out) const;
  void write_code(const Dictionary& dictionary, ByteWriter& out);
  void write_stacks(const Dictionary& dictionary, ByteWriter& branches, ByteWriter& paths);

  struct Written {
    size_t modules = 0, functions = 0, frames = 0, nodes = kRootNodes, stacks = 0, cgroups = 1, threads = 0;
    bool operator==(const Written&) const = default;
  };

  Compressor compressor_;
  Written written_;
  uint64_t pieces_ = 0;
  size_t next_function_ = 0;
  size_t next_frame_ = 0;
};

/// Takes a segment's dictionary sections in order.
class DictionaryDecoder {
 public:
  /// Throws `MalformedData` if a piece is bad or an earlier one was left out. `dictionary` is consistent
  /// afterwards, but the decoder is of no further use.
  void decode_additions(std::string_view section, Dictionary& dictionary);

 private:
  void read_code(ByteReader& in, const std::vector<std::string_view>& names, Dictionary& dictionary);
  void read_stacks(ByteReader& in, Dictionary& dictionary);

  Decompressor decompressor_;
  uint64_t pieces_ = 0;
  size_t next_function_ = 0;
  size_t next_frame_ = 0;
};

}  // namespace corescope
