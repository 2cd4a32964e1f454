#include <absl/container/flat_hash_map.h>
#include <fcntl.h>

#include <filesystem>
#include <map>

#include "formats/error.h"
#include "formats/text/scanning.h"
#include "recorder/counters/kernel_file.h"
#include "recorder/host/cgroup_mounts.h"
#include "recorder/host/proc_files.h"

namespace corescope {
namespace {

/// A sweep holds about 600 bytes and three copies of the path for each, and reads 64 a second.
constexpr size_t kMostCgroups = 8192;

/// Every cgroup but the root, as "/a/b". Past `kMostCgroups` or a megabyte of paths, the deepest are left
/// out.
struct CgroupList {
  std::vector<std::string> paths;
  bool is_cut = false;
};

CgroupList cgroups_below(const std::string& root) {
  constexpr size_t kMostPathBytes = size_t{1} << 20;
  CgroupList list{{""}};
  std::vector<std::string>& paths = list.paths;
  size_t bytes = 0;
  for (size_t next = 0; next < paths.size() && !list.is_cut; ++next) {
    const std::string folder = root + paths[next];
    // Most are leaves, whose link count saves listing their dozens of files.
    if (struct stat status{}; ::stat(folder.c_str(), &status) != 0 || status.st_nlink == 2) continue;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (std::error_code gone; !entry->is_directory(gone)) continue;
      list.is_cut = paths.size() > kMostCgroups || bytes > kMostPathBytes;
      if (list.is_cut) break;
      bytes += paths.emplace_back(paths[next] + "/" + entry->path().filename().string()).size();
    }
  }
  paths.erase(paths.begin());
  return list;
}

/// All cgroups are swept, the less often the more there are. In between, those that samples show to be busy
/// and those that were throttled are read at every turn.
class CgroupReader {
 public:
  explicit CgroupReader(const CounterOptions& options)
      : cpu_(hierarchy_of(options.paths, "cpu")),
        accounting_(hierarchy_of(options.paths, "cpuacct")),
        cpuset_(hierarchy_of(options.paths, "cpuset")) {
    if (cpu_.root.empty()) throw Error("no cgroup hierarchy with the cpu controller is mounted");
    if (!File::open(cpu_.root, O_RDONLY)) throw Error("{}: {}", cpu_.root, errno_text(errno));
  }

  void read(SourceTurn& turn) {
    constexpr size_t kSweptEachSecond = 64;
    const MonoTime now = turn.reading.span.end;
    readings_.clear();
    if (!swept_at_ || turn.is_last ||
        now - *swept_at_ + 500ms >=
            std::min<Nanos>(static_cast<int64_t>(groups_.size() / kSweptEachSecond) * 1s, 50s)) {
      sweep(now);
    } else {
      read_hot(turn.busy, now);
    }
    if (is_cut_)
      turn.left_out =
          fmt::format("there are too many; at most the {} nearest the root are read", kMostCgroups);
    for (auto& [start, reading] : readings_) {
      reading.span = {start, now};
      turn.others.push_back(std::move(reading));
    }
  }

 private:
  struct Group {
    std::array<Growth, 3> growth;
    MonoTime read_at;
    uint64_t throttled = 0;  ///< At the latest reading.
    bool was_active = true;  ///< Since the latest sweep.
    std::vector<CounterValue> settings;
  };

  void sweep(MonoTime now) {
    absl::flat_hash_map<std::string, Group> present;
    const MonoTime since = swept_at_.value_or(now);
    const CgroupList list = cgroups_below(cpu_.root);
    is_cut_ = is_cut_ || list.is_cut;
    for (const std::string& path : list.paths) {
      Group& group = present[path] = std::move(group_at(path, since));
      read_counters(path, group, now);
      if (std::exchange(group.was_active, false)) read_settings(path, group);
      std::ranges::copy(group.settings, std::back_inserter(readings_[since].values));
    }
    if (!cpuset_.is_v2) read_v1_cpusets(readings_[since]);
    readings_[since].complete =
        metric_set({Metric::cgroup_usage, Metric::cgroup_throttled, Metric::cgroup_throttles,
                    Metric::cgroup_quota, Metric::cgroup_period, Metric::cgroup_cpuset});
    groups_ = std::move(present);
    is_cut_ = list.is_cut;
    swept_at_ = now;
  }

  Group& group_at(const std::string& path, MonoTime since) {
    const auto [entry, added] = groups_.try_emplace(path, Group{.read_at = since});
    // One that the last sweep did not find has counted from zero since, if that sweep saw them all.
    if (added && swept_at_ && !is_cut_)
      std::ranges::for_each(entry->second.growth, [](Growth& growth) { growth.to(0); });
    return entry->second;
  }

  void read_hot(const std::vector<BusyThread>& busy, MonoTime now) {
    constexpr size_t kMostHot = 32;
    std::vector<std::pair<uint64_t, std::string>> hot;
    for (const auto& [path, group] : groups_) {
      if (group.throttled != 0) hot.emplace_back(group.throttled, path);
    }
    std::ranges::sort(hot, std::greater());
    hot.resize(std::min(hot.size(), kMostHot / 2));
    for (const BusyThread& thread : busy) {
      if (hot.size() < kMostHot && thread.cgroup.size() > 1 &&
          std::ranges::count(hot, thread.cgroup, &decltype(hot)::value_type::second) == 0)
        hot.emplace_back(0, thread.cgroup);
    }
    for (const auto& [throttled, path] : hot) read_counters(path, group_at(path, *swept_at_), now);
  }

  void read_counters(const std::string& path, Group& group, MonoTime now) {
    const auto stat = read_file(cpu_.root + path + "/cpu.stat");
    if (!stat) return;
    const auto scaled_down = [](std::optional<uint64_t> number, uint64_t divisor) {
      return number ? std::optional(*number / divisor) : number;
    };
    const std::array numbers = {
        cpu_.is_v2
            ? scaled_down(number_after(*stat, "usage_usec"), 1000)
            : scaled_down(parse_number<uint64_t>(read_value(accounting_.root + path + "/cpuacct.usage")),
                          1'000'000),
        cpu_.is_v2 ? scaled_down(number_after(*stat, "throttled_usec"), 1000)
                   : scaled_down(number_after(*stat, "throttled_time"), 1'000'000),
        number_after(*stat, "nr_throttled")};
    Reading& reading = readings_[std::exchange(group.read_at, now)];
    for (size_t place = 0; place < numbers.size(); ++place) {
      // Without the controller there is no throttling, and there are no such lines.
      if (!numbers[place] && place != 0) continue;
      const auto grown = numbers[place] ? group.growth[place].to(*numbers[place]) : std::nullopt;
      if (grown != 0U)
        reading.add({id_at<Metric>(index_of(Metric::cgroup_usage) + place), kUnknownCpu, path}, grown);
      group.was_active = group.was_active || grown != 0U;
      if (place == 1) group.throttled = grown.value_or(0);
    }
  }

  void read_settings(const std::string& path, Group& group) const {
    const std::string folder = cpu_.root + path;
    Reading found;
    const std::string limit = read_value(folder + (cpu_.is_v2 ? "/cpu.max" : "/cpu.cfs_quota_us"));
    std::string_view rest = limit;
    if (const auto quota = parse_number<uint64_t>(take_word(rest))) {
      found.add({Metric::cgroup_quota, kUnknownCpu, path}, quota);
      found.add({Metric::cgroup_period, kUnknownCpu, path},
                parse_number<uint64_t>(cpu_.is_v2 ? std::string(take_word(rest))
                                                  : read_value(folder + "/cpu.cfs_period_us")));
    }
    if (std::string cpus = cpu_.is_v2 && cpuset_.is_v2 ? read_value(folder + "/cpuset.cpus") : "";
        !cpus.empty()) {
      const std::string partition = read_value(folder + "/cpuset.cpus.partition");
      found.add_text({Metric::cgroup_cpuset, kUnknownCpu, path,
                      partition == "root" || partition == "isolated" ? "exclusive" : ""},
                     std::move(cpus));
    }
    group.settings = std::move(found.values);
  }

  void read_v1_cpusets(Reading& reading) const {
    const std::string all = read_value(cpuset_.root + "/cpuset.cpus");
    for (const std::string& path : cgroups_below(cpuset_.root).paths) {
      std::string cpus = read_value(cpuset_.root + path + "/cpuset.cpus");
      if (cpus.empty() || cpus == all) continue;
      reading.add_text({Metric::cgroup_cpuset, kUnknownCpu, path,
                        read_value(cpuset_.root + path + "/cpuset.cpu_exclusive") == "1" ? "exclusive" : ""},
                       std::move(cpus));
    }
  }

  Hierarchy cpu_, accounting_, cpuset_;
  std::optional<MonoTime> swept_at_;
  bool is_cut_ = false;
  absl::flat_hash_map<std::string, Group> groups_;
  /// Of this turn, by their start.
  std::map<MonoTime, Reading> readings_;
};

/// With the root.
std::pair<std::optional<uint64_t>, std::optional<uint64_t>> count_memcgs(const Hierarchy& memory,
                                                                         KernelFile& file) {
  std::string_view text = file.read();
  if (memory.is_v2) {
    if (const auto dying = number_after(text, "nr_dying_subsys_memory"))
      return {number_after(text, "nr_subsys_memory"), dying};
    // Before Linux 6.12 there is one count for all controllers, and only memory keeps cgroups for long.
    const auto below = number_after(text, "nr_descendants");
    return {below ? *below + 1 : below, number_after(text, "nr_dying_descendants")};
  }
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (take_word(line) != "memory") continue;
    take_word(line);
    const uint64_t all = file.take_number(line);
    const CgroupList list = cgroups_below(memory.root);
    if (list.is_cut) throw Error("{} has too many cgroups to count", memory.root);
    const uint64_t live = list.paths.size() + 1;
    return {live, all - std::min(all, live)};
  }
  return {};
}

}  // namespace

CounterSource cgroup_source(const CounterOptions& options) { return source_of<CgroupReader>(options); }

CounterSource memcg_source(const CounterOptions& options) {
  const Hierarchy memory = hierarchy_of(options.paths, "memory");
  if (memory.root.empty()) throw Error("no cgroup hierarchy with the memory controller is mounted");
  const auto file = std::make_shared<KernelFile>(memory.is_v2 ? memory.root + "/cgroup.stat"
                                                              : options.paths.proc + "/cgroups");
  return [memory, file](SourceTurn& turn) {
    const auto [live, dying] = count_memcgs(memory, *file);
    if (!live || !dying) file->malformed();
    turn.reading.add({Metric::memcg_live}, live);
    turn.reading.add({Metric::memcg_dying}, dying);
    turn.reading.complete |= metric_set({Metric::memcg_live, Metric::memcg_dying});
  };
}

}  // namespace corescope
