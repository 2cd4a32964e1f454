#pragma once

#include <string>

namespace corescope {

/// Where the kernel's file systems are. Tests point these at folders of their own.
struct HostPaths {
  std::string proc = "/proc";
  std::string sys = "/sys";
};

}  // namespace corescope
