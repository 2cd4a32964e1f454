#include "recorder/workloads/node_folder.h"

#include <fcntl.h>

#include <filesystem>

#include "recorder/host/foreign_root.h"

namespace corescope {

NodeFolder::NodeFolder(const std::string& path) : root_(File::open(path, O_PATH | O_DIRECTORY)) {}

bool NodeFolder::is_same_as(const NodeFolder& other) const {
  const struct stat ours = root_.status();
  const struct stat theirs = other.root_.status();
  return ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

std::string NodeFolder::read(const std::string& path) const {
  // An API server takes no pod of more than 1.5 MB.
  constexpr uint64_t kMostBytes = uint64_t{2} << 20;
  const File place = locate_below(root_, path, 0);
  const File file = place ? place.reopen_regular() : File();
  const uint64_t size = file.size();
  return file && size <= kMostBytes ? file.read_at(0, size) : "";
}

void NodeFolder::list(const std::string& path, const std::function<void(std::string_view)>& visit) const {
  constexpr size_t kMostNames = 100'000;
  const File folder = locate_below(root_, path, O_DIRECTORY);
  if (!folder) return;
  std::error_code error;
  size_t left = kMostNames;
  for (std::filesystem::directory_iterator entry(folder.own_path(), error), end;
       !error && entry != end && left-- > 0; entry.increment(error))
    visit(entry->path().filename().native());
}

}  // namespace corescope
