#include "answers/json/evidence_json.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "formats/text/quantities.h"

namespace corescope {
namespace {

Json two_decimals(std::optional<double> number, double factor = 1) {
  return number ? Json(std::round(*number * factor * 100) / 100) : Json();
}
Json in_percent(std::optional<double> share) { return two_decimals(share, 100); }
Json in_milliseconds(Nanos length) { return two_decimals(to_seconds(length), 1000); }

Json keys_of(std::monostate /*none*/) { return Json::object(); }
Json keys_of(SingleNode /*node*/) { return {{"nodes", 1}}; }
Json keys_of(const ReservedCores& cores) { return {{"reserved_cpus", format_cpu_list(cores.cpus)}}; }

Json keys_of(const SaturationEvidence& core) {
  Json keys{{"cpu", cpu_json(core.cpu)},          {"start", unix_seconds(core.span.start)},
            {"end", unix_seconds(core.span.end)}, {"busy", in_percent(core.busy)},
            {"usual", in_percent(core.usual)},    {"others_busy", in_percent(core.others_busy)}};
  if (core.thread)
    keys.update({{"process", core.thread->process},
                 {"comm", core.thread->comm},
                 {"pid", core.thread->pid},
                 {"tid", core.thread->tid},
                 {"function", text_or_null(core.thread->function)},
                 {"leaf", text_or_null(core.thread->leaf)},
                 {"stack", fmt::format("{}{}{}", core.thread->comm, core.thread->stack.empty() ? "" : ";",
                                       fmt::join(core.thread->stack, ";"))}});
  return keys;
}

Json keys_of(const TheftEvidence& theft) {
  Json keys{{"cpu", cpu_json(theft.cpu)},
            {"intruder", theft.intruder.comm},
            {"intruder_tid", theft.intruder.tid},
            {"intruder_ms", two_decimals(theft.intruder_seconds, 1000)},
            {"intruder_policy", text_or_null(theft.intruder_policy)},
            {"owner", theft.owner.comm},
            {"owner_tid", theft.owner.tid}};
  if (theft.wait) keys["wait_ms"] = in_milliseconds(*theft.wait);
  if (theft.longest_wait) keys["longest_wait_ms"] = in_milliseconds(*theft.longest_wait);
  if (theft.queue_wait) keys["queue_wait_ms"] = in_milliseconds(*theft.queue_wait);
  return keys;
}

Json keys_of(const InterruptEvidence& load) {
  Json keys{
      {"cpu", cpu_json(load.cpu)}, {"percent", in_percent(load.share)}, {"usual", in_percent(load.usual)}};
  if (load.softirq)
    keys.update({{"softirq", load.softirq->name}, {"softirq_rate", two_decimals(load.softirq->rate)}});
  if (load.line) keys.update({{"line", load.line->name}, {"line_rate", two_decimals(load.line->rate)}});
  if (!load.affinity.empty()) keys["affinity"] = load.affinity;
  return keys;
}

Json keys_of(const ClockEvidence& clock) {
  return {{"cpu", cpu_json(clock.cpu)},
          {"mhz", two_decimals(clock.mhz)},
          {"reference_mhz", two_decimals(clock.reference_mhz)},
          {"governor", text_or_null(clock.governor)},
          {"idle_states", text_or_null(clock.idle_states)}};
}

Json keys_of(const NumaEvidence& far) {
  return {{"comm", far.thread.comm},
          {"tid", far.thread.tid},
          {"node", far.node},
          {"remote_percent", in_percent(far.remote)},
          {"memory_bytes", two_decimals(far.memory_bytes)},
          {"threads", far.threads}};
}

Json keys_of(const ThrottlingEvidence& limit) {
  return joined_objects({cgroup_json(limit.cgroup, limit.workload),
                         {{"throttled_ms", two_decimals(limit.seconds, 1000)},
                          {"throttles", two_decimals(limit.throttles)},
                          {"quota_us", two_decimals(limit.quota_us)},
                          {"period_us", two_decimals(limit.period_us)}}});
}

Json keys_of(const CacheEvidence& cache) {
  return {{"cpu", cpu_json(cache.cpu)},
          {"ipc", two_decimals(cache.ipc)},
          {"usual_ipc", two_decimals(cache.usual_ipc)},
          {"mpki", two_decimals(cache.misses, 1000)},
          {"usual_mpki", two_decimals(cache.usual_misses, 1000)}};
}

Json keys_of(const StealEvidence& steal) {
  Json keys{{"cpu", cpu_json(steal.cpu)},
            {"highest_percent", in_percent(steal.highest)},
            {"mean_percent", in_percent(steal.mean)},
            {"stolen_seconds", steal.stolen_seconds},
            {"seconds", steal.seconds},
            {"source", steal.is_from_ticks ? "ticks" : "counters"}};
  if (const auto& series = steal.series)
    keys.update({{"series", series->name},
                 {"dips_with_steal", series->dips[1]},
                 {"seconds_with_steal", series->seconds[1]},
                 {"dips_without_steal", series->dips[0]},
                 {"seconds_without_steal", series->seconds[0]}});
  return keys;
}

Json keys_of(const IoEvidence& wait) {
  Json keys{{"cpu", cpu_json(wait.cpu)}, {"iowait", in_percent(wait.iowait)}};
  if (const auto& disk = wait.disk)
    keys.update({{"disk", disk->name},
                 {"request_ms", two_decimals(disk->milliseconds)},
                 {"usual_request_ms", two_decimals(disk->usual_milliseconds)},
                 {"requests", two_decimals(disk->requests)},
                 {"util", in_percent(disk->busy)}});
  return keys;
}

Json keys_of(const WriterEvidence& writer) {
  Json keys{{"process", writer.thread.process},
            {"pid", writer.thread.pid},
            {"fsync_percent", in_percent(writer.syncing)},
            {"write_percent", in_percent(writer.writing)},
            {"caller", text_or_null(writer.caller)}};
  if (writer.writes_per_second) keys["writes_per_second"] = two_decimals(writer.writes_per_second);
  keys["file"] = text_or_null(writer.file);
  if (writer.blocked) keys["blocked_ms"] = in_milliseconds(*writer.blocked);
  return keys;
}

Json keys_of(const MemcgEvidence& memcgs) {
  Json keys{{"dying", two_decimals(memcgs.dying)}, {"live", two_decimals(memcgs.live)}};
  if (const auto& walk = memcgs.walk)
    keys.update({{"cpu", cpu_json(walk->cpu)},
                 {"comm", walk->thread.comm},
                 {"tid", walk->thread.tid},
                 {"percent", in_percent(walk->share)}});
  return keys;
}

}  // namespace

Json evidence_json(const FindingEvidence& evidence) {
  return std::visit([](const auto& one) { return keys_of(one); }, evidence);
}

}  // namespace corescope
