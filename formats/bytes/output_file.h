#pragma once

#include "formats/bytes/file.h"

namespace corescope {

/// A file that takes its name only when it is whole, so a failure leaves whatever had that name as it was.
/// Standard output ("-"), a device, a pipe or a link is written directly. Every method throws on failure.
class OutputFile {
 public:
  explicit OutputFile(std::string path, mode_t mode = 0666);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void finish();

  bool is_terminal() const;

 private:
  void flush();
  [[noreturn]] void fail() const;

  std::string path_;
  std::string partial_path_;
  File file_;
  std::string pending_;
};

void write_file(const std::string& path, std::string_view bytes, mode_t mode = 0666);

}  // namespace corescope
