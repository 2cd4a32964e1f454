#include "recorder/host/cgroup_mounts.h"

#include <fmt/core.h>
#include <unistd.h>

#include <deque>
#include <filesystem>

#include "formats/bytes/file.h"
#include "formats/text/scanning.h"
#include "recorder/host/proc_files.h"

namespace corescope {
namespace {

/// The top of a hierarchy is its first inode, wherever it is mounted and whatever the namespace calls it.
bool is_whole_hierarchy(const Hierarchy& hierarchy) {
  struct stat status{};
  return ::stat(hierarchy.root.c_str(), &status) == 0 && status.st_ino == 1;
}

/// `prefix` leads to the root folder of the process whose `mountinfo` it is.
std::vector<Hierarchy> mounts_of(std::string_view controller, std::string_view mountinfo,
                                 const std::string& prefix) {
  std::vector<Hierarchy> v1;
  std::vector<Hierarchy> v2;
  while (!mountinfo.empty()) {
    const std::string_view line = take_until(mountinfo, '\n');
    const std::string options = fmt::format(",{},", line.substr(line.rfind(' ') + 1));
    if (const std::string root = mount_point_of(line, "cgroup");
        !root.empty() && options.find(fmt::format(",{},", controller)) != std::string::npos)
      v1.push_back({prefix + root, false});
    if (const std::string root = mount_point_of(line, "cgroup2"); !root.empty())
      v2.push_back({prefix + root, true});
  }
  return v1.empty() ? v2 : v1;
}

/// The path of the cgroup that lists this process; empty if none of the first few thousand does.
std::string find_own_cgroup(const std::string& root) {
  constexpr size_t kMostSearched = 16'384;
  const std::string own_line = fmt::format("\n{}\n", ::getpid());
  size_t listed = 0;
  for (std::deque<std::string> pending{""}; !pending.empty(); pending.pop_front()) {
    const std::string folder = root + pending.front();
    if (("\n" + read_file(folder + "/cgroup.procs").value_or("")).find(own_line) != std::string::npos)
      return pending.front();
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end;
         !error && entry != end && listed < kMostSearched; entry.increment(error)) {
      if (std::error_code gone; !entry->is_directory(gone)) continue;
      pending.push_back(pending.front() + "/" + entry->path().filename().string());
      ++listed;
    }
  }
  return {};
}

}  // namespace

Hierarchy hierarchy_of(const HostPaths& paths, std::string_view controller) {
  const std::vector<Hierarchy> own = mounts_of(controller, read_value(paths.proc + "/self/mountinfo"), "");
  if (const auto whole = std::ranges::find_if(own, is_whole_hierarchy); whole != own.end()) return *whole;
  const std::vector<Hierarchy> of_host =
      mounts_of(controller, read_value(paths.proc + "/1/mountinfo"), paths.proc + "/1/root");
  if (const auto whole = std::ranges::find_if(of_host, is_whole_hierarchy); whole != of_host.end())
    return *whole;
  return own.empty() ? Hierarchy{"", true} : own.front();
}

std::string cgroup_namespace_root(const HostPaths& paths) {
  // The first namespace has a fixed number: PROC_CGROUP_INIT_INO.
  std::error_code error;
  if (std::filesystem::read_symlink(paths.proc + "/self/ns/cgroup", error) == "cgroup:[4026531835]" || error)
    return {};
  // With v1 beside it, each hierarchy has a root of its own. Runtimes make no namespace there by default.
  constexpr std::string_view kOnlyV2 = "0::";
  const std::string shown = read_value(paths.proc + "/self/cgroup");
  const Hierarchy hierarchy = hierarchy_of(paths);
  if (!shown.starts_with(kOnlyV2) || !is_whole_hierarchy(hierarchy)) return {};
  const std::string inner = shown == "0::/" ? "" : shown.substr(kOnlyV2.size());
  const std::string outer = find_own_cgroup(hierarchy.root);
  return outer.ends_with(inner) ? outer.substr(0, outer.size() - inner.size()) : "";
}

std::string outside_namespace(const std::string& root, std::string path) {
  if (root.empty() || path.empty()) return path;
  path = std::filesystem::path(root + path).lexically_normal();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace corescope
