#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/host/host_paths.h"
#include "symbolizer/machine.h"

namespace corescope {

/// The value of the first "Name: value" line; empty if there is none.
std::string_view field_of(std::string_view text, std::string_view name);

/// Field `number` of a stat file, counted from 1 as in proc(5), for the fields after the comm.
std::string_view stat_field(std::string_view stat, int number);

/// The executable mappings in the text of a maps file.
std::vector<MmapRecord> parse_code_mappings(std::string_view maps, Pid pid);

/// The path that says most about a process, from its cgroup file: v2's, or else one of v1's.
std::string parse_cgroup(std::string_view text);

/// Where the first file system of `type` is mounted, from the text of mountinfo; empty if none is.
std::string mount_point_of(std::string_view mountinfo, std::string_view type);

std::vector<Pid> list_processes(const HostPaths& paths);
std::vector<Pid> list_threads(const HostPaths& paths, Pid pid);
/// Waits while the process has its memory map locked. Where `share` has no room, it leaves out the smallest
/// mappings and the latest threads.
std::optional<ProcessSnapshot> read_process(const HostPaths& paths, Pid pid,
                                            const std::shared_ptr<MemoryShare>& share);

/// False if it has gone, or only its zombie is left.
bool is_alive(const HostPaths& paths, Pid pid);

/// `roots` and all their descendants.
std::vector<Pid> process_tree(const HostPaths& paths, std::span<const Pid> roots);

}  // namespace corescope
