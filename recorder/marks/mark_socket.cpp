#include "recorder/marks/mark_socket.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdlib>

#include "formats/error.h"

namespace corescope {
namespace {

constexpr const char* kSystemSockets = "/run/corescope";

std::string socket_folder() {
  if (const char* given = std::getenv("CORESCOPE_RUNTIME_DIR")) return given;
  // The service has a user of its own, to whom systemd gives the system's folder.
  return ::geteuid() == 0 || ::access(kSystemSockets, W_OK) == 0
             ? kSystemSockets
             : fmt::format("/tmp/corescope-{}", ::geteuid());
}

/// Anyone can make a folder in /tmp, and would then get the marks.
bool is_trusted(const std::string& folder) {
  struct stat status{};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         (folder == kSystemSockets || status.st_uid == ::geteuid());
}

std::string socket_name(const std::string& recording) {
  struct stat status{};
  if (::stat(recording.c_str(), &status) != 0)
    throw Error("{}: {}; give the folder of a running recorder", recording, errno_text(errno));
  return fmt::format("{}-{}.sock", status.st_dev, status.st_ino);
}

sockaddr_un address_of(const std::string& path) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path)
    throw Error("{} is too long for a socket; set CORESCOPE_RUNTIME_DIR to a shorter path", path);
  path.copy(address.sun_path, path.size());
  return address;
}

}  // namespace

MarkSocket::MarkSocket(const std::string& recording)
    : socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const std::string folder = socket_folder();
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw Error("{}: {}", folder, errno_text(errno));
  if (!is_trusted(folder)) throw Error("{} is not this user's own folder", folder);
  path_ = folder + "/" + socket_name(recording);
  const sockaddr_un address = address_of(path_);
  // We hold the recording's lock, so one that is there is a dead recorder's.
  ::unlink(path_.c_str());
  if (::bind(descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw Error("{}: {}", path_, errno_text(errno));
}

MarkSocket::~MarkSocket() { ::unlink(path_.c_str()); }

std::vector<Mark> MarkSocket::receive(MonoTime now) const {
  constexpr size_t kMostAtOnce = 1000;
  std::vector<Mark> marks;
  std::array<char, kMaxMarkBytes> text{};
  for (ssize_t got = 0;
       marks.size() < kMostAtOnce && (got = ::recv(descriptor(), text.data(), text.size(), 0)) >= 0;)
    marks.push_back({now, MarkSource::user, 6, {text.data(), static_cast<size_t>(got)}});
  return marks;
}

size_t send_mark(const std::string& text, const std::optional<std::string>& recording) {
  const std::string folder = socket_folder();
  const std::vector<std::string> names =
      recording ? std::vector{socket_name(*recording)} : list_folder(folder);
  if (!is_trusted(folder)) return 0;
  const File socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const timeval patience{2, 0};
  ::setsockopt(socket.descriptor(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  size_t reached = 0;
  for (const std::string& name : names) {
    if (!name.ends_with(".sock")) continue;
    const std::string path = fmt::format("{}/{}", folder, name);
    const sockaddr_un address = address_of(path);
    if (::sendto(socket.descriptor(), text.data(), text.size(), 0,
                 reinterpret_cast<const sockaddr*>(&address), sizeof address) >= 0) {
      ++reached;
    } else if (errno == ECONNREFUSED) {
      ::unlink(path.c_str());
    }
  }
  return reached;
}

}  // namespace corescope
