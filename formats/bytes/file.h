#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace corescope {

/// Owns a file descriptor.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  /// As open(2), with O_CLOEXEC. On failure the result is false and errno says why.
  static File open(const std::string& path, int flags, mode_t mode = 0);

  /// Opens for reading, but only a regular file: a FIFO or a device is never opened, so it can neither
  /// block nor act. `flags` may be O_NOFOLLOW.
  static File open_regular(const std::string& path, int flags = 0);

  /// Turns an O_PATH descriptor into a readable one under the same condition.
  File reopen_regular() const;

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  /// A path that opens the same file again, in this process.
  std::string own_path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  int release() { return std::exchange(descriptor_, -1); }

  /// All zeros if there is no file.
  struct stat status() const;
  uint64_t size() const { return static_cast<uint64_t>(status().st_size); }

  /// Fewer bytes than asked for if the file ends or fails first.
  std::string read_at(uint64_t offset, size_t count) const;

  /// Reads to the end, which also suits /proc, where files state no size. Empty on a read error.
  std::optional<std::string> read_rest() const;
  /// The same without holding it all. False on a read error.
  bool read_pieces(const std::function<void(std::string_view)>& take) const;

  /// False, with errno set, unless every byte was written.
  [[nodiscard]] bool write_all(std::string_view bytes) const;

 private:
  int descriptor_ = -1;
};

std::optional<std::string> read_file(const std::string& path);

/// A one-value file of /proc or /sys without its surrounding white space; empty if it cannot be read.
std::string read_value(const std::string& path);

/// The names in a folder, in no order; none if it cannot be read, and then errno says why.
std::vector<std::string> list_folder(const std::string& path);

/// Raises the limit of open files as far as it may go.
void allow_many_files();

/// A file in TMPDIR that has no name, and so is never left behind. Both throw.
File temporary_file();
void append_to_temporary(const File& file, std::string_view bytes);

}  // namespace corescope
