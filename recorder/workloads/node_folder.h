#pragma once

#include <functional>
#include <string>

#include "formats/bytes/file.h"

namespace corescope {

/// The root folder of a node, be it ours or another process's. No link leads out of it. Any call may hang.
class NodeFolder {
 public:
  explicit NodeFolder(const std::string& path);

  /// False if it cannot be opened.
  explicit operator bool() const { return static_cast<bool>(root_); }
  bool is_same_as(const NodeFolder& other) const;

  /// Empty unless it is a regular file of at most 2 MB.
  std::string read(const std::string& path) const;

  /// Visits the first 100,000 names in a folder, and keeps none.
  void list(const std::string& path, const std::function<void(std::string_view)>& visit) const;

 private:
  File root_;
};

}  // namespace corescope
