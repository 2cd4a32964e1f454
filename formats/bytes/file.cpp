#include "formats/bytes/file.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "formats/error.h"

namespace corescope {

File::~File() {
  if (descriptor_ < 0) return;
  const int cause = errno;
  ::close(descriptor_);
  errno = cause;
}

File File::open(const std::string& path, int flags, mode_t mode) {
  return File(::open(path.c_str(), flags | O_CLOEXEC, mode));
}

File File::open_regular(const std::string& path, int flags) {
  return open(path, O_PATH | flags).reopen_regular();
}

File File::reopen_regular() const {
  if (!*this) return {};
  if (!S_ISREG(status().st_mode)) {
    errno = EINVAL;
    return {};
  }
  // O_NONBLOCK: do not wait for the holder of a lease to give it up.
  return open(own_path(), O_RDONLY | O_NONBLOCK);
}

struct stat File::status() const {
  struct stat result{};
  ::fstat(descriptor_, &result);
  return result;
}

std::string File::read_at(uint64_t offset, size_t count) const {
  std::string bytes(count, '\0');
  size_t done = 0;
  while (done < count) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        ::pread(descriptor_, &bytes[done], count - done, static_cast<off_t>(offset + done)));
    if (got <= 0) break;
    done += static_cast<size_t>(got);
  }
  bytes.resize(done);
  return bytes;
}

std::optional<std::string> File::read_rest() const {
  std::string bytes;
  return read_pieces([&bytes](std::string_view piece) { bytes += piece; }) ? std::optional(std::move(bytes))
                                                                           : std::nullopt;
}

bool File::read_pieces(const std::function<void(std::string_view)>& take) const {
  std::array<char, 16 << 10> piece;
  for (;;) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(descriptor_, piece.data(), piece.size()));
    if (got <= 0) return got == 0;
    take({piece.data(), static_cast<size_t>(got)});
  }
}

bool File::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

std::optional<std::string> read_file(const std::string& path) {
  const File file = File::open(path, O_RDONLY);
  return file ? file.read_rest() : std::nullopt;
}

std::string read_value(const std::string& path) {
  std::string text = read_file(path).value_or("");
  absl::StripAsciiWhitespace(&text);
  return text;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  errno = error.value();
  return names;
}

void allow_many_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

File temporary_file() {
  std::string path = std::filesystem::temp_directory_path() / "corescope-XXXXXX";
  File file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file)
    throw Error("cannot make a temporary file: {}; set TMPDIR to a folder that you may write to",
                errno_text(errno));
  ::unlink(path.c_str());
  return file;
}

void append_to_temporary(const File& file, std::string_view bytes) {
  if (!file.write_all(bytes))
    throw Error("cannot write a temporary file: {}; set TMPDIR to a folder with room", errno_text(errno));
}

}  // namespace corescope
