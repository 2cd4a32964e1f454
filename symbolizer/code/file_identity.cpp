#include "symbolizer/code/file_identity.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

namespace corescope {
namespace {

uint32_t file_system_of(const File& file) {
  struct statfs file_system{};
  ::fstatfs(file.descriptor(), &file_system);
  return static_cast<uint32_t>(file_system.f_type);
}

}  // namespace

bool is_on_overlay(const File& file) { return file_system_of(file) == OVERLAYFS_SUPER_MAGIC; }

bool has_identity(const File& file, const FileIdentity& identity) {
  // With `xino`, overlayfs puts the number of the layer into the highest bits.
  constexpr unsigned kLayerBits = 10;
  const struct stat status = file.status();
  if ((status.st_ino ^ identity.inode) << kLayerBits != 0) return false;
  const uint32_t type = file_system_of(file);
  if (status.st_ino != identity.inode && type != OVERLAYFS_SUPER_MAGIC) return false;
  // These two show stat another device than the one that the kernel reports for a mapping.
  if (status.st_dev != makedev(identity.device_major, identity.device_minor) &&
      type != OVERLAYFS_SUPER_MAGIC && type != BTRFS_SUPER_MAGIC) {
    return false;
  }
  // ext4 and XFS give a new file the inode number of the one just deleted.
  long generation = 0;
  if (identity.generation == 0 || (type != EXT4_SUPER_MAGIC && type != XFS_SUPER_MAGIC) ||
      ::ioctl(file.descriptor(), FS_IOC_GETVERSION, &generation) != 0) {
    return true;
  }
  return static_cast<uint32_t>(generation) == static_cast<uint32_t>(identity.generation);
}

}  // namespace corescope
