#include "recorder/tracing/blocked_survey.h"

#include <fmt/core.h>

#include <mutex>

#include "formats/text/scanning.h"
#include "recorder/control/own_process.h"
#include "recorder/host/proc_files.h"

namespace corescope {

struct BlockedSurvey::Shared {
  void look_at(const std::string& folder, Pid tid, const std::vector<CpuId>& cpus) {
    constexpr int kProcessorField = 39;
    // This file never waits, but does not have the CPU.
    if (!field_of(read_value(folder + "status"), "State").starts_with('D')) return;
    std::unique_lock lock(mutex);
    progress.reading = tid;
    lock.unlock();
    const std::string stat = read_value(folder + "stat");
    lock.lock();
    progress.reading = 0;
    const auto cpu = parse_number<uint32_t>(stat_field(stat, kProcessorField));
    if (stat_field(stat, 3) != "D" || !cpu || !std::ranges::binary_search(cpus, CpuId{*cpu})) return;
    const size_t name = stat.find('(') + 1;
    progress.found.push_back({{tid, stat.substr(name, stat.rfind(')') - name)}, CpuId{*cpu}});
  }

  void end() {
    const std::scoped_lock lock(mutex);
    progress.is_over = true;
  }

  std::mutex mutex;
  Progress progress;
};

BlockedSurvey::BlockedSurvey(HostPaths paths, std::vector<CpuId> cpus, std::set<Pid> hanging)
    : shared_(std::make_shared<Shared>()) {
  const bool has_started = start_detached_thread(
      [shared = shared_, paths = std::move(paths), cpus = std::move(cpus), hanging = std::move(hanging)] {
        for (const Pid pid : list_processes(paths)) {
          for (const Pid tid : list_threads(paths, pid)) {
            if (!hanging.contains(tid))
              shared->look_at(fmt::format("{}/{}/task/{}/", paths.proc, pid, tid), tid, cpus);
          }
        }
        shared->end();
      });
  if (!has_started) shared_->end();
}

BlockedSurvey::Progress BlockedSurvey::progress() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->progress;
}

}  // namespace corescope
