// The threads of a profile, summed by what owns their cgroups.
#pragma once

#include "analysis/views/profile.h"

namespace corescope {

enum class Grouping : uint8_t { cgroup, name_space, pod, container, unit };

struct GroupingRow {
  Grouping value;
  std::string_view noun;
  std::string_view key;    ///< Of a list in JSON.
  std::string_view title;  ///< Of a list on a screen.
};
inline constexpr auto kGroupingTable = std::to_array<GroupingRow>({
    {Grouping::cgroup, "cgroup", "cgroups", "Cgroups"},
    {Grouping::name_space, "namespace", "namespaces", "Namespaces"},
    {Grouping::pod, "pod", "pods", "Pods"},
    {Grouping::container, "container", "containers", "Containers"},
    {Grouping::unit, "unit", "units", "Units"},
});
static_assert(is_indexed_by_value(kGroupingTable));

/// Heaviest first, and without the threads that have no such name. Each has only the names that all its
/// threads share: a pod has its namespace, and no container.
std::vector<ThreadShare> shares_by(const Profile& profile, Grouping grouping);

/// The same by their hosts, which only the threads of a fleet have.
std::vector<ThreadShare> shares_by_host(const Profile& profile);

/// `query`, narrowed to one of those shares.
Query narrowed_to_share(Query query, Grouping grouping, const ThreadShare& share);

}  // namespace corescope
