#include "recorder/host/foreign_root.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "formats/text/scanning.h"

namespace corescope {

File locate_below(const File& root, const std::string& path, uint64_t flags) {
  open_how how{
      .flags = O_PATH | O_CLOEXEC | flags, .mode = 0, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  File file(static_cast<int>(::syscall(SYS_openat2, root.descriptor(), path.c_str(), &how, sizeof how)));
  if (file || errno != ENOSYS) return file;
  // Before Linux 5.6, the only way to stay inside the root is to follow no link at all.
  file = File(::dup(root.descriptor()));
  for (std::string_view rest = path; file && !rest.empty();) {
    const std::string part(take_until(rest, '/'));
    if (part == "..") return {};
    if (!part.empty())
      file = File(::openat(file.descriptor(), part.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  }
  return file;
}

}  // namespace corescope
