#pragma once

#include <memory>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace corescope {

/// Makes either whole zstd frames or the pieces of one endless frame, not both.
class Compressor {
 public:
  /// `window_log` bounds the history, and with it the memory of both sides.
  Compressor(int level, int window_log);

  std::string frame(std::string_view bytes);

  /// Appends to `out` all that a reader of the earlier pieces needs to get `bytes` back.
  void append_piece(std::string_view bytes, std::string& out);

 private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
};

class Decompressor {
 public:
  Decompressor();

  /// Both throw `MalformedData` on bad input, or if the result would be longer than `limit`.
  std::string frame(std::string_view compressed, size_t limit);
  std::string next_piece(std::string_view compressed, size_t limit);

 private:
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
};

}  // namespace corescope
