#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "formats/bytes/file.h"

namespace corescope {

/// Real folded stacks reach some hundreds of kilobytes.
inline constexpr size_t kMaxLineBytes = size_t{4} << 20;

/// Takes the bytes read so far, and the file's size or 0.
using ReadProgress = std::function<void(uint64_t done, uint64_t total)>;

/// Reads a file or a pipe once, from front to back, holding little more than is asked for.
class InputStream {
 public:
  /// From the file's position on. Reads throw `Error` if the system's do.
  explicit InputStream(File file, ReadProgress progress = {});

  /// Takes off any layers of gzip and zstd. Call before anything is skipped.
  void decompress();

  /// At least `count` of the next bytes, unless the input ends first. Valid until the next call.
  std::string_view peek(size_t count) { return end_ - next_ >= count ? buffered() : fill(count); }
  /// False if the input ends first.
  bool skip(uint64_t count);

  /// Without its line end. Throws `MalformedData` past `kMaxLineBytes`.
  std::optional<std::string_view> next_line();
  uint64_t line_number() const { return line_number_; }
  bool line_was_ended() const { return line_was_ended_; }

  /// All of the input as a file that can be read anywhere, which may be a temporary copy. Nothing may have
  /// been skipped, and the stream is of no further use.
  File into_file();

  /// How much of the file has been read so far, before any decompression.
  uint64_t stored_bytes() const { return *stored_bytes_; }

  /// Why compressed input ended early; empty if it did not.
  const std::string& damage() const { return *damage_; }

 private:
  /// Returns 0 only at the end.
  using Source = std::function<size_t(char* out, size_t room)>;

  std::string_view buffered() const { return std::string_view(buffer_).substr(next_, end_ - next_); }
  std::string_view fill(size_t count);

  std::shared_ptr<File> seekable_;
  Source source_;
  std::shared_ptr<std::string> damage_ = std::make_shared<std::string>();
  std::shared_ptr<uint64_t> stored_bytes_ = std::make_shared<uint64_t>();
  std::string buffer_;
  size_t next_ = 0;
  size_t end_ = 0;
  size_t bytes_read_ = 0;
  uint64_t line_number_ = 0;
  bool line_was_ended_ = true;
};

}  // namespace corescope
