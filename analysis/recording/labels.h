#pragma once

#include <string>
#include <string_view>

#include "formats/model/dictionary.h"
#include "formats/model/flame_tree.h"

// What things are called wherever they are shown. Every result is printable.

namespace corescope {

/// A function with no name is "[libfoo.so+0x1a40]", or "[libfoo.so]" if not even its start is known. One of
/// Python or JavaScript has its file: "load (config.py)", "<lambda> (config.py:12)".
FlameName function_label(const Dictionary& dictionary, const Function& function);

/// Root first, after "[truncated]" if it is cut.
std::vector<FlameName> stack_labels(const Dictionary& dictionary, StackId stack);

/// False for the kernel and the C library, in which every wait ends.
bool is_programs_own(const FlameName& name);

std::string thread_label(const Thread& thread);

/// "pod shop/web-0 container app" as far as `workload` has names. Otherwise "pod 3f1c9a2e container
/// 9b7d01c2a4e5", "container 9b7d01c2a4e5" or "nginx.service" where the path says so, and else the path.
std::string cgroup_label(std::string_view path, const Workload& workload = {});

/// " of pod shop/web-0 container app", to follow the name of a task. Empty with no name of either.
std::string of_container(const Workload& workload);

/// "shop/web-0", which tells it from the pods of other namespaces. Empty if the pod is unknown.
std::string full_pod_name(const Workload& workload);

}  // namespace corescope
