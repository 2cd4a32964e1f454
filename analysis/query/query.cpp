#include "analysis/query/query.h"

#include <fmt/format.h>

#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {

Query restricted_by(Query query, FilterSet filters) {
  const auto keep = [filters](Filter filter, auto& field) {
    if (!filters[index_of(filter)]) field.clear();
  };
  keep(Filter::cpu, query.cpus);
  keep(Filter::pid, query.pids);
  keep(Filter::tid, query.tids);
  keep(Filter::comm, query.comms);
  keep(Filter::cgroup, query.cgroups);
  for (const WorkloadFilter& one : kWorkloadFilters) keep(one.filter, query.*one.wanted);
  keep(Filter::event, query.event);
  keep(Filter::match, query.match);
  keep(Filter::hide, query.hide);
  keep(Filter::hide_pid, query.hidden_pids);
  keep(Filter::hide_comm, query.hidden_comms);
  if (!filters[index_of(Filter::kind)]) query.kinds = kBusyKinds;
  return query;
}

Query of_all_threads(const Query& query) {
  return restricted_by(without_choice_of_threads(query), ~filter_set({Filter::hide_pid, Filter::hide_comm}));
}

Query without_choice_of_threads(const Query& query) {
  return restricted_by(query, ~(filter_set({Filter::pid, Filter::tid, Filter::comm}) | kCgroupFilters));
}

Query with_idle(Query query) {
  if (query.wants_samples()) query.kinds |= only(SampleKind::idle);
  if (query.wants_waits()) query.idle_waits = IdleWaits::shown;
  return query;
}

Query while_running(Query query) {
  query.state = ThreadState::running;
  query.reasons.clear();
  query.idle_waits = IdleWaits::automatic;
  query.shows_wakers = false;
  return query;
}

std::string describe_state(const Query& query) {
  if (!query.wants_waits()) return {};
  std::vector<std::string_view> reasons;
  reasons.reserve(query.reasons.size());
  for (const WaitReason reason : query.reasons) reasons.push_back(kWaitReasonNames[index_of(reason)]);
  return fmt::format("{}waiting{}", query.wants_samples() ? "running or " : "",
                     reasons.empty() ? "" : fmt::format(" ({})", fmt::join(reasons, ", ")));
}

std::string describe_kinds(KindSet kinds) {
  if (kinds == kBusyKinds) return "busy";
  if (kinds.all()) return "busy+idle";
  std::vector<std::string_view> names;
  for (size_t kind = 0; kind < kSampleKinds; ++kind) {
    if (kinds[kind]) names.push_back(kSampleKindNames[kind]);
  }
  return fmt::to_string(fmt::join(names, "+"));
}

std::string describe_cpus(const std::vector<CpuId>& cpus) {
  return cpus.empty() ? "all CPUs"
                      : fmt::format("CPU{} {}", cpus.size() == 1 ? "" : "s", format_cpu_list(cpus));
}

std::string describe_filters(const Query& query) {
  std::vector<std::string> parts;
  const auto add = [&parts](std::string_view name, const auto& values) {
    if (!values.empty()) parts.push_back(fmt::format("{} {}", name, fmt::join(values, ",")));
  };
  add("pid", query.pids);
  add("tid", query.tids);
  // A list is also there as a whole, since a name may hold a comma.
  const auto add_names = [&add](std::string_view name, std::vector<std::string> comms) {
    if (comms.size() > 1)
      std::erase_if(comms, [](const std::string& comm) { return comm.find(',') != std::string::npos; });
    add(name, comms);
  };
  add_names("comm", query.comms);
  add("cgroup", query.cgroups);
  for (const WorkloadFilter& one : kWorkloadFilters) add(one.key(), query.*one.wanted);
  add("without pid", query.hidden_pids);
  add_names("without comm", query.hidden_comms);
  if (!query.match.empty()) parts.push_back("match " + query.match);
  if (!query.hide.empty()) parts.push_back("hide " + query.hide);
  return printable(fmt::to_string(fmt::join(parts, ", ")));
}

}  // namespace corescope
