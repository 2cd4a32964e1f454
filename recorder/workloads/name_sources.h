// Where the kubelet and the runtimes leave the names of pods and containers. Their files also hold
// environments and secrets, so nothing leaves here but names, and only those that look like one.
#pragma once

#include <array>
#include <span>

#include "formats/model/workload.h"
#include "recorder/workloads/node_folder.h"

namespace corescope {

/// A cgroup whose names are wanted, and what has been found of them.
struct NameQuestion {
  std::string cgroup;
  CgroupIds ids;
  Workload answer;
};

/// Answers what it can, and leaves the other questions as they are.
using NameSource = void (*)(const NodeFolder& node, std::span<NameQuestion> questions);

void ask_kubelet_logs(const NodeFolder& node, std::span<NameQuestion> questions);
void ask_containerd(const NodeFolder& node, std::span<NameQuestion> questions);
/// CRI-O and Podman, which share one library for their storage.
void ask_containers_storage(const NodeFolder& node, std::span<NameQuestion> questions);
void ask_docker(const NodeFolder& node, std::span<NameQuestion> questions);

inline constexpr std::array<NameSource, 4> kNameSources = {ask_kubelet_logs, ask_containerd,
                                                           ask_containers_storage, ask_docker};

/// Adds what `found` knows to `names`. A pod and its namespace go together.
void add_names(Workload& names, const Workload& found);

}  // namespace corescope
