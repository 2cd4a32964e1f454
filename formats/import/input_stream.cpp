#include "formats/import/input_stream.h"

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <cstring>

#include "formats/error.h"
#include "formats/import/input_kind.h"

namespace corescope {
namespace {

constexpr size_t kFirstReadBytes = size_t{8} << 10;
constexpr size_t kReadBytes = size_t{256} << 10;
constexpr int kMaxCompressionLayers = 3;
constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
/// The frame that pzstd puts first.
constexpr std::string_view kZstdSkippableMagic = "\x50\x2a\x4d\x18";

struct Inflation {
  size_t used = 0;
  size_t made = 0;
  bool at_boundary = false;
  const char* failure = nullptr;
};
using Inflater = std::function<Inflation(std::string_view in, char* out, size_t room)>;

Inflater gzip_inflater() {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* state) {
    inflateEnd(state);
    delete state;
  });
  inflateInit2(stream.get(), MAX_WBITS + 16);
  return [stream](std::string_view in, char* out, size_t room) {
    stream->next_in = reinterpret_cast<const Bytef*>(in.data());
    stream->avail_in = static_cast<uInt>(in.size());
    stream->next_out = reinterpret_cast<Bytef*>(out);
    stream->avail_out = static_cast<uInt>(room);
    const int result = inflate(stream.get(), Z_NO_FLUSH);
    const bool failed = result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR;
    // Another member may follow.
    if (result == Z_STREAM_END) inflateReset(stream.get());
    return Inflation{in.size() - stream->avail_in, room - stream->avail_out, result == Z_STREAM_END,
                     failed ? zError(result) : nullptr};
  };
}

Inflater zstd_inflater() {
  return [context = std::shared_ptr<ZSTD_DCtx>(ZSTD_createDCtx(), ZSTD_freeDCtx)](std::string_view in,
                                                                                  char* out, size_t room) {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out, room, 0};
    const size_t result = ZSTD_decompressStream(context.get(), &output, &input);
    return Inflation{input.pos, output.pos, result == 0,
                     ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : nullptr};
  };
}

}  // namespace

InputStream::InputStream(File file, ReadProgress progress) {
  const auto shared = std::make_shared<File>(std::move(file));
  const bool regular = S_ISREG(shared->status().st_mode);
  const auto position = regular ? static_cast<uint64_t>(::lseek(shared->descriptor(), 0, SEEK_CUR)) : 0;
  if (regular && position == 0) seekable_ = shared;
  source_ = [shared, progress = std::move(progress), stored = stored_bytes_, position,
             total = regular ? shared->size() : 0](char* out, size_t room) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(shared->descriptor(), out, room));
    if (got < 0) throw Error("{}; check its disk, or copy it elsewhere", errno_text(errno));
    *stored += static_cast<uint64_t>(got);
    if (progress) progress(position + *stored, total);
    return static_cast<size_t>(got);
  };
}

void InputStream::decompress() {
  for (int layer = 0; layer < kMaxCompressionLayers; ++layer) {
    const std::string_view start = peek(kZstdMagic.size());
    if (!start.starts_with(kGzipMagic) && !start.starts_with(kZstdMagic) &&
        !start.starts_with(kZstdSkippableMagic))
      return;
    const Inflater inflater = start.starts_with(kGzipMagic) ? gzip_inflater() : zstd_inflater();
    seekable_.reset();
    source_ = [inner = std::make_shared<InputStream>(*this), inflater, damage = damage_, whole = false,
               ended = false](char* out, size_t room) mutable {
      while (!ended) {
        const std::string_view in = inner->peek(1);
        const Inflation step = inflater(in, out, room);
        inner->skip(step.used);
        if (step.used != 0 || step.made != 0) whole = step.at_boundary;
        ended = step.failure != nullptr || (step.used == 0 && step.made == 0);
        if (step.failure != nullptr)
          *damage = fmt::format("it cannot be decompressed to its end ({})", step.failure);
        if (ended && !whole && damage->empty()) *damage = "its compressed data is cut short";
        if (step.made != 0) return step.made;
      }
      return size_t{0};
    };
    next_ = end_ = 0;
  }
}

std::string_view InputStream::fill(size_t count) {
  std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
  end_ -= std::exchange(next_, 0);
  for (size_t got = 1; end_ < count && got != 0; end_ += got) {
    // The buffer grows with what has come, so that a small file does not pay for clearing a large one.
    const size_t wanted = std::clamp<size_t>(bytes_read_, kFirstReadBytes, kReadBytes);
    buffer_.resize(std::max(buffer_.size(), end_ + wanted));
    got = source_(&buffer_[end_], buffer_.size() - end_);
    bytes_read_ += got;
  }
  return buffered();
}

bool InputStream::skip(uint64_t count) {
  while (count > end_ - next_) {
    count -= end_ - std::exchange(next_, end_);
    if (fill(1).empty()) return false;
  }
  next_ += count;
  return true;
}

std::optional<std::string_view> InputStream::next_line() {
  std::string_view text = buffered();
  size_t length = text.find('\n');
  for (size_t searched = text.size(); length == std::string_view::npos && searched <= kMaxLineBytes;
       searched = text.size()) {
    text = fill(searched + 1);
    if (text.size() == searched) break;
    length = text.find('\n', searched);
  }
  if (text.empty()) return std::nullopt;
  ++line_number_;
  line_was_ended_ = length != std::string_view::npos;
  text = text.substr(0, length);
  if (text.size() > kMaxLineBytes) {
    throw MalformedData("line {} is longer than the limit of {} MiB; remove it", line_number_,
                        kMaxLineBytes >> 20);
  }
  next_ += text.size() + (line_was_ended_ ? 1 : 0);
  if (!line_was_ended_ && !damage_->empty()) return std::nullopt;
  if (text.ends_with('\r')) text.remove_suffix(1);
  // On any line, since files get joined.
  return without_mark(text);
}

File InputStream::into_file() {
  if (seekable_) return std::move(*seekable_);
  File copy = temporary_file();
  for (std::string_view piece = peek(1); !piece.empty(); piece = peek(1)) {
    append_to_temporary(copy, piece);
    skip(piece.size());
  }
  ::lseek(copy.descriptor(), 0, SEEK_SET);
  return copy;
}

}  // namespace corescope
