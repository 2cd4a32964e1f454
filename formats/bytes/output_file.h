#pragma once

#include "formats/bytes/file.h"

namespace corescope {

/// A file that takes its name only when it is whole, so a failure leaves whatever had that name as it was.
/// Standard output ("-"), a device, a pipe or a link is written directly. Every method throws on failure.
class OutputFile {
 public:
  /// `replace` is for a name that the user did not give. Whatever has that name is never written through.
  enum class Links : uint8_t { follow, replace };

  explicit OutputFile(std::string path, mode_t mode = 0666, Links links = Links::follow);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void finish();

  bool is_terminal() const;

  /// Whether a writer that was killed has left this file behind: it is unfinished, and a day old.
  static bool is_abandoned(const std::string& path);

 private:
  void flush();
  [[noreturn]] void fail() const;

  std::string path_;
  std::string partial_path_;
  File file_;
  std::string pending_;
};

void write_file(const std::string& path, std::string_view bytes, mode_t mode = 0666);

/// Writes the file whose name is that of `path` and then `extension`. No more users may read it than may read
/// `path`.
void write_beside(const std::string& path, std::string_view extension, std::string_view bytes);

}  // namespace corescope
