#include "formats/bytes/compression.h"

#include <zstd.h>

#include <algorithm>

#include "formats/error.h"

namespace corescope {
namespace {

template <class Failure>
size_t checked_zstd(size_t result) {
  if (ZSTD_isError(result) != 0) throw Failure("zstd: {}", ZSTD_getErrorName(result));
  return result;
}

}  // namespace

Compressor::Compressor(int level, int window_log) : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, window_log);
}

std::string Compressor::frame(std::string_view bytes) {
  std::string out(ZSTD_compressBound(bytes.size()), '\0');
  out.resize(checked_zstd<Error>(
      ZSTD_compress2(context_.get(), out.data(), out.size(), bytes.data(), bytes.size())));
  return out;
}

void Compressor::append_piece(std::string_view bytes, std::string& out) {
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  for (bool flushed = false; !flushed;) {
    const size_t used = out.size();
    out.resize(used + ZSTD_compressBound(bytes.size()));
    ZSTD_outBuffer output{out.data(), out.size(), used};
    flushed = checked_zstd<Error>(ZSTD_compressStream2(context_.get(), &output, &input, ZSTD_e_flush)) == 0;
    out.resize(output.pos);
  }
}

Decompressor::Decompressor() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

std::string Decompressor::frame(std::string_view compressed, size_t limit) {
  // The values for "unknown" and "error" are larger than any limit.
  const uint64_t size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (size > limit) throw MalformedData("a zstd frame states no size, or more than {} bytes", limit);
  // The size is only a claim. Where it is unlikely, room is taken as the bytes really come.
  constexpr size_t kLikelyRatio = 64;
  constexpr size_t kSmallBytes = 1 << 20;
  if (size > std::max(kSmallBytes, kLikelyRatio * compressed.size())) {
    std::string grown = Decompressor().next_piece(compressed, size);
    if (grown.size() != size) throw MalformedData("a zstd frame is shorter than it states");
    return grown;
  }
  std::string out(size, '\0');
  out.resize(checked_zstd<MalformedData>(
      ZSTD_decompressDCtx(context_.get(), out.data(), out.size(), compressed.data(), compressed.size())));
  return out;
}

std::string Decompressor::next_piece(std::string_view compressed, size_t limit) {
  ZSTD_inBuffer input{compressed.data(), compressed.size(), 0};
  std::string out;
  size_t used = 0;
  while (input.pos < input.size || used == out.size()) {
    if (used == out.size()) out.resize(std::min(limit + 1, (2 * used) + (4 * compressed.size()) + 256));
    ZSTD_outBuffer output{out.data(), out.size(), used};
    checked_zstd<MalformedData>(ZSTD_decompressStream(context_.get(), &output, &input));
    used = output.pos;
    if (used > limit) throw MalformedData("a zstd stream expands to more than {} bytes", limit);
  }
  out.resize(used);
  return out;
}

}  // namespace corescope
