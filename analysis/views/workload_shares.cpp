#include "analysis/views/workload_shares.h"

#include <map>

namespace corescope {
namespace {

/// Its name is empty if the thread is in no group.
ThreadShare group_of_thread(const Workload& names, Grouping grouping) {
  if (grouping == Grouping::name_space)
    return {.name = names.name_space, .workload = {.name_space = names.name_space}};
  if (grouping == Grouping::unit) return {.name = names.unit, .workload = {.unit = names.unit}};
  const std::string pod = full_pod_name(names);
  if (grouping == Grouping::pod) return {.name = pod, .workload = {names.pod, names.name_space}};
  if (names.container.empty()) return {};
  return {.name = pod.empty() ? names.container : pod + "/" + names.container,
          .workload = {names.pod, names.name_space, names.container}};
}

std::vector<ThreadShare> heaviest_groups(std::map<std::string, ThreadShare> groups) {
  std::vector<ThreadShare> shares;
  shares.reserve(groups.size());
  for (auto& [name, share] : groups) shares.push_back(std::move(share));
  std::ranges::stable_sort(shares, std::greater(), [](const ThreadShare& one) { return one.value.weight; });
  return shares;
}

}  // namespace

std::vector<ThreadShare> shares_by(const Profile& profile, Grouping grouping) {
  if (grouping == Grouping::cgroup) return profile.cgroups;
  std::map<std::string, ThreadShare> groups;
  for (const ThreadShare& cgroup : profile.cgroups) {
    const ThreadShare group = group_of_thread(cgroup.workload, grouping);
    if (!group.name.empty()) groups.try_emplace(group.name, group).first->second.value += cgroup.value;
  }
  return heaviest_groups(std::move(groups));
}

std::vector<ThreadShare> shares_by_host(const Profile& profile) {
  std::map<std::string, ThreadShare> groups;
  for (const ThreadShare& thread : profile.threads) {
    if (!thread.host.empty())
      groups.try_emplace(thread.host, ThreadShare{.name = thread.host}).first->second.value += thread.value;
  }
  return heaviest_groups(std::move(groups));
}

Query narrowed_to_share(Query query, Grouping grouping, const ThreadShare& share) {
  if (grouping == Grouping::cgroup) query.cgroups = {share.cgroup};
  if (grouping == Grouping::name_space) query.namespaces = {share.workload.name_space};
  if (grouping == Grouping::unit) query.units = {share.workload.unit};
  if (grouping == Grouping::container) query.containers = {share.workload.container};
  if (grouping != Grouping::cgroup && !share.workload.pod.empty())
    query.pods = {full_pod_name(share.workload)};
  return query;
}

}  // namespace corescope
