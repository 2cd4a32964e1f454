// Which threads a query selects. It needs no recording, so it also judges threads that come from elsewhere.
#pragma once

#include "analysis/query/query.h"
#include "analysis/recording/named_thread.h"

namespace corescope {

/// Whether the query's choice of threads has this one, and does not hide it.
bool selects_thread(const Query& query, const NamedThread& thread);

/// The two halves of `selects_thread`, for callers whose threads share a few cgroups.
bool selects_task(const Query& query, Pid pid, Pid tid, const std::string& comm, const std::string& process);
bool allows_cgroup(const Query& query, std::string_view path, const Workload& workload);

bool selects_comm(std::string_view wanted, const std::string& comm);
bool hides_thread(const Query& query, Pid pid, const std::string& comm, const std::string& process);
/// True if `wanted`, one of a query's cgroups, selects the cgroup at `path`.
bool selects_cgroup(std::string_view wanted, std::string_view path, const Workload& workload = {});

}  // namespace corescope
