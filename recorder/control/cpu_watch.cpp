#include "recorder/control/cpu_watch.h"

namespace corescope {

CpuWatch::CpuWatch(EventRings& rings, Drainer& drainer, std::function<bool(CpuId)> may_interrupt,
                   WarningSink warn)
    : rings_(rings), drainer_(drainer), may_interrupt_(std::move(may_interrupt)), warn_(std::move(warn)) {
  for (const CpuId cpu : rings_.open_cpus()) drainer_.set_ring(cpu, rings_.ring(cpu));
}

std::vector<CpuWatch::Change> CpuWatch::check(MonoTime now) {
  std::vector<Change> changes;
  const MonoTime before = std::exchange(checked_at_, now);
  const std::vector<CpuId> open = rings_.open_cpus();
  const std::vector<CpuId> online = rings_.online_cpus();
  // Events that follow a thread survive.
  for (const CpuId cpu : rings_.whole_machine() ? open : std::vector<CpuId>()) {
    const bool is_offline = !online.empty() && !std::ranges::binary_search(online, cpu);
    const MonoTime heard = drainer_.last_record_on(cpu);
    if (!gone_.contains(cpu) && (is_offline || rings_.was_unplugged(cpu) ||
                                 (heard <= before && may_interrupt_(cpu) && rings_.stands_still(cpu)))) {
      changes.push_back({.cpu = cpu, .since = gone_[cpu] = heard});
    }
    if (is_offline) gone_[cpu] = now;
  }
  for (const CpuId cpu : online) {
    const bool is_new = !std::ranges::binary_search(open, cpu);
    try {
      if ((!is_new && !gone_.contains(cpu)) || !rings_.open_cpu(cpu)) continue;
    } catch (const Error& error) {
      if (std::exchange(last_failure_, error.what()) != error.what()) warn_(error.what());
      continue;
    }
    changes.push_back({cpu, /*is_back=*/true, is_new, is_new ? before : gone_.extract(cpu).mapped()});
    drainer_.set_ring(cpu, rings_.ring(cpu));
    // Programs may have started on it unseen.
    drainer_.note_missed_records();
  }
  return changes;
}

}  // namespace corescope
