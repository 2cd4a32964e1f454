#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "formats/bytes/output_file.h"
#include "formats/error.h"

namespace corescope {

/// A new folder that goes with all that it holds.
class Scratch {
 public:
  Scratch() {
    if (::mkdtemp(path_.data()) == nullptr) throw Error("cannot make {}: {}", path_, errno_text(errno));
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

  /// Makes the folders on the way too, and returns the file's path.
  std::string write(const std::string& name, std::string_view bytes) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    // Not over the old one: ext4 would wait for the disk.
    std::filesystem::remove(file);
    write_file(file, bytes);
    return file;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "corescope-test-XXXXXX";
};

}  // namespace corescope
