#include "formats/bytes/output_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <random>

#include "formats/error.h"

namespace corescope {
namespace {

constexpr size_t kOutputBufferBytes = size_t{64} << 10;

}  // namespace

OutputFile::OutputFile(std::string path, mode_t mode, Links links) : path_(std::move(path)) {
  struct stat status{};
  const bool exists = links == Links::follow && ::lstat(path_.c_str(), &status) == 0;
  if (path_ == "-") {
    file_ = File(::dup(STDOUT_FILENO));
  } else if (exists && !S_ISREG(status.st_mode)) {
    file_ = File::open(path_, O_WRONLY | O_CREAT | O_TRUNC, mode);
  } else if (!exists || ::access(path_.c_str(), W_OK) == 0) {
    partial_path_ = std::filesystem::path(path_).replace_filename(
        fmt::format(".corescope-{:08x}.part", std::random_device()()));
    file_ = File::open(partial_path_, O_WRONLY | O_CREAT | O_EXCL, exists ? status.st_mode & mode : mode);
  }
  if (!file_) fail();
}

OutputFile::~OutputFile() {
  if (!partial_path_.empty()) ::unlink(partial_path_.c_str());
}

bool OutputFile::is_abandoned(const std::string& path) {
  constexpr time_t kDay = 24L * 3600;
  struct stat status{};
  return ::fnmatch("*/.corescope-????????.part", path.c_str(), 0) == 0 &&
         ::lstat(path.c_str(), &status) == 0 && status.st_mtim.tv_sec < std::time(nullptr) - kDay;
}

void OutputFile::fail() const {
  throw Error("cannot write {}: {}; choose another path with room and permission",
              path_ == "-" ? "to standard output" : path_, errno_text(errno));
}

bool OutputFile::is_terminal() const { return ::isatty(file_.descriptor()) != 0; }

void OutputFile::flush() {
  if (!file_.write_all(pending_)) fail();
  pending_.clear();
}

void OutputFile::write(std::string_view bytes) {
  if (pending_.size() + bytes.size() > kOutputBufferBytes) flush();
  if (bytes.size() <= kOutputBufferBytes) {
    pending_ += bytes;
  } else if (!file_.write_all(bytes)) {
    fail();
  }
}

void OutputFile::finish() {
  flush();
  if (!partial_path_.empty() && ::rename(partial_path_.c_str(), path_.c_str()) != 0) fail();
  partial_path_.clear();
}

void write_file(const std::string& path, std::string_view bytes, mode_t mode) {
  OutputFile file(path, mode);
  file.write(bytes);
  file.finish();
}

void write_beside(const std::string& path, std::string_view extension, std::string_view bytes) {
  const mode_t mode = File::open(path, O_PATH).status().st_mode & 0666;
  OutputFile file(path + std::string(extension), mode | 0600, OutputFile::Links::replace);
  file.write(bytes);
  file.finish();
}

}  // namespace corescope
