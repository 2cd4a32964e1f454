#include <map>

#include "formats/error.h"
#include "formats/text/scanning.h"
#include "recorder/counters/kernel_file.h"

namespace corescope {
namespace {

class PressureReader {
 public:
  explicit PressureReader(const CounterOptions& options) {
    for (const char* name : {"cpu", "io", "memory"})
      resources_.push_back({name, KernelFile(options.paths.proc + "/pressure/" + name), {}});
  }

  void read(SourceTurn& turn) {
    for (Resource& resource : resources_) {
      std::string_view rest = resource.file.read();
      if (!rest.starts_with("some ")) resource.file.malformed();
      while (!rest.empty()) {
        const std::string_view line = take_until(rest, '\n');
        std::string_view total = line.substr(line.rfind('=') + 1);
        const bool is_full = line.starts_with("full ");
        turn.reading.add({Metric::pressure, kUnknownCpu, resource.name, is_full ? "full" : "some"},
                         resource.growth[is_full ? 1 : 0].to(resource.file.take_number(total) / 1000));
      }
    }
    turn.reading.complete |= metric_set({Metric::pressure});
  }

 private:
  struct Resource {
    std::string name;
    KernelFile file;
    std::array<Growth, 2> growth;
  };
  std::vector<Resource> resources_;
};

class NumaReader {
 public:
  explicit NumaReader(const CounterOptions& options) {
    const std::string folder = options.paths.sys + "/devices/system/node";
    for (const uint32_t node : numbered_entries(folder, "node"))
      nodes_.push_back(
          {std::to_string(node), KernelFile(fmt::format("{}/node{}/numastat", folder, node)), {}, {}});
    if (nodes_.empty()) throw Error("{} has no nodes", folder);
  }

  void read(SourceTurn& turn) {
    for (Node& node : nodes_) {
      const std::string_view text = node.file.read();
      const auto hit = number_after(text, "numa_hit");
      const auto miss = number_after(text, "numa_miss");
      if (!hit || !miss) node.file.malformed();
      turn.reading.add({Metric::numa_hit, kUnknownCpu, node.name}, node.hit.to(*hit));
      turn.reading.add({Metric::numa_miss, kUnknownCpu, node.name}, node.miss.to(*miss));
    }
    turn.reading.complete |= metric_set({Metric::numa_hit, Metric::numa_miss});
  }

 private:
  struct Node {
    std::string name;
    KernelFile file;
    Growth hit, miss;
  };
  std::vector<Node> nodes_;
};

class DiskReader {
 public:
  explicit DiskReader(const CounterOptions& options)
      : sys_(options.paths.sys), file_(options.paths.proc + "/diskstats") {}

  void read(SourceTurn& turn) {
    // The place of each metric among a line's numbers.
    constexpr std::array<size_t, 6> kFields = {0, 3, 4, 7, 9, 10};
    std::map<std::string, Disk> present;
    for (std::string_view rest = file_.read(); !rest.empty();) {
      std::string_view line = take_until(rest, '\n');
      file_.take_number(line);
      file_.take_number(line);
      const std::string name(take_word(line));
      std::array<uint64_t, 11> numbers{};
      for (uint64_t& number : numbers) number = file_.take_number(line);
      const auto known = disks_.extract(name);
      Disk& disk = present[name] =
          known ? known.mapped()
                : Disk{read_file(fmt::format("{}/class/block/{}/partition", sys_, name)).has_value(), {}};
      for (size_t place = 0; place < kFields.size() && !disk.is_partition; ++place) {
        const uint64_t number = numbers[kFields[place]];
        if (const auto grown = disk.growth[place].to(number, Growth::Width::bits32);
            grown != 0U && (known || number != 0))
          turn.reading.add({id_at<Metric>(index_of(Metric::disk_reads) + place), kUnknownCpu, name}, grown);
      }
    }
    disks_ = std::move(present);
    turn.reading.complete |= metrics_of({MetricFamily::disk});
  }

 private:
  struct Disk {
    bool is_partition = false;
    std::array<Growth, 6> growth;
  };
  std::string sys_;
  KernelFile file_;
  std::map<std::string, Disk> disks_;
};

}  // namespace

CounterSource pressure_source(const CounterOptions& options) { return source_of<PressureReader>(options); }
CounterSource numa_source(const CounterOptions& options) { return source_of<NumaReader>(options); }
CounterSource disk_source(const CounterOptions& options) { return source_of<DiskReader>(options); }

CounterSource resctrl_source(const CounterOptions& options) {
  return [root = options.paths.sys + "/fs/resctrl"](SourceTurn& turn) {
    std::vector<std::string> groups{""};
    for (const std::string& name : list_folder(root)) groups.push_back("/" + name);
    for (const std::string& parent : std::vector(groups)) {
      for (const std::string& name : list_folder(root + parent + "/mon_groups"))
        groups.push_back(fmt::format("{}/mon_groups/{}", parent, name));
    }
    for (const std::string& group : groups) {
      for (const std::string& cache : list_folder(root + group + "/mon_data")) {
        // A counter that has no value says "Unavailable".
        turn.reading.add({Metric::cache_occupancy, kUnknownCpu, group.empty() ? "/" : group, cache},
                         parse_number<uint64_t>(
                             read_value(fmt::format("{}{}/mon_data/{}/llc_occupancy", root, group, cache))));
      }
    }
    if (turn.reading.values.empty()) throw Error("{} is not mounted, or monitors no cache", root);
    turn.reading.complete |= metric_set({Metric::cache_occupancy});
  };
}

}  // namespace corescope
