#include "fleet/stores/folder_store.h"

#include <filesystem>
#include <mutex>

#include "analysis/import/import.h"
#include "analysis/reading/parallel.h"
#include "analysis/sources/opening.h"
#include "fleet/stores/host_catalogue.h"

namespace corescope {
namespace {

using Entry = HostCatalogue::Entry;

bool is_chosen(const SpikeRow& spike, WallInterval span, const SpikeChoice& choice) {
  return spike.span().overlaps(span) && spike.rank <= choice.lowest_rank &&
         choice.stack.value_or(spike.stack) == spike.stack &&
         (!choice.actors || choice.actors->contains(spike.actor)) &&
         (!choice.whole_stacks || choice.whole_stacks->contains(spike.whole_stack)) &&
         (choice.cpus.empty() || std::ranges::find_first_of(spike.cpus, choice.cpus) != spike.cpus.end());
}

bool comes_before(const HostSpike& one, const HostSpike& other) {
  return std::tie(one.rank, other.score, one.start, one.host, one.cpu) <
         std::tie(other.rank, one.score, other.start, other.host, other.cpu);
}

using SumMap = absl::flat_hash_map<std::pair<uint64_t, uint64_t>, FlameValue>;

std::vector<KeyedSum> listed_sums(const SumMap& sums) {
  std::vector<KeyedSum> list;
  list.reserve(sums.size());
  for (const auto& [keys, value] : sums) list.push_back({keys.first, keys.second, value});
  return list;
}

class FolderStore final : public FleetStore {
 public:
  FolderStore(std::string path, HostProgress progress, std::stop_token stop)
      : path_(std::move(path)), progress_(std::move(progress)), stop_(std::move(stop)) {}

  std::vector<HostRow> hosts(std::span<const std::string> patterns) override {
    std::vector<std::string> names = hosts_in_folder(path_);
    std::erase_if(names, [patterns](const std::string& name) { return !matches_host(patterns, name); });
    std::vector<HostRow> rows(names.size());
    size_t done = 0;
    run_in_parallel(names.size(), [&](size_t place) {
      if (stop_.stop_requested()) throw Cancelled();
      std::unique_lock lock(mutex_);
      std::unique_ptr<const HostCatalogue>& catalogue = catalogues_[names[place]];
      lock.unlock();
      if (!catalogue)
        catalogue =
            std::make_unique<HostCatalogue>(names[place], recording_of_host(path_, names[place]), stop_);
      rows[place] = catalogue->row();
      lock.lock();
      if (progress_) progress_(++done, names.size());
    });
    return rows;
  }

  std::vector<HeatedSegment> segments(const Slice& slice, bool with_heat) override {
    std::vector<HeatedSegment> rows;
    for (const Entry* entry : entries_of(slice))
      rows.push_back(with_heat ? entry->row : HeatedSegment{static_cast<const SegmentRow&>(entry->row)});
    return rows;
  }

  std::vector<Actor> actors(const Slice& slice) override {
    KeySet known;
    std::vector<Actor> all;
    visit_each(
        entries_of(slice), [](const Entry& entry) { return entry.read(std::mem_fn(&DigestReader::actors)); },
        [&](const Entry&, std::vector<Actor>& some) {
          for (Actor& actor : some) {
            if (known.insert(actor.actor).second) all.push_back(std::move(actor));
          }
        });
    return all;
  }

  KeySet whole_stacks_of_spikes(const Slice& slice) override {
    KeySet keys;
    visit_spikes(slice, {}, [&](const Entry& entry, const SpikeRow& spike) {
      if (keys.insert(spike.whole_stack).second) sources_.try_emplace(spike.whole_stack, &entry);
    });
    return keys;
  }

  std::vector<HostSpike> spikes(const Slice& slice, const SpikeChoice& choice, size_t count) override {
    // A heap, with the last of the best so far on top.
    std::vector<HostSpike> best;
    visit_spikes(slice, choice, [&](const Entry& entry, SpikeRow& spike) {
      if (best.size() == count &&
          (count == 0 || std::tie(best[0].rank, spike.score) < std::tie(spike.rank, best[0].score)))
        return;
      sources_.try_emplace(spike.whole_stack, &entry);
      best.push_back({std::move(spike), entry.row.host});
      std::ranges::push_heap(best, comes_before);
      if (best.size() <= count) return;
      std::ranges::pop_heap(best, comes_before);
      best.pop_back();
    });
    std::ranges::sort_heap(best, comes_before);
    return best;
  }

  std::vector<SpikingStack> spiking_stacks(const Slice& slice, const SpikeChoice& choice) override {
    absl::flat_hash_map<uint64_t, size_t> places;
    absl::flat_hash_set<std::pair<uint64_t, uint64_t>> on_hosts;
    std::vector<SpikingStack> stacks;
    visit_spikes(slice, choice, [&](const Entry& entry, const SpikeRow& spike) {
      const auto [place, is_new] = places.try_emplace(spike.stack, stacks.size());
      if (is_new)
        stacks.push_back({spike.stack, 0, 0, 0, spike.start, spike.end, spike.rank, spike.score,
                          spike.process, spike.function});
      SpikingStack& stack = stacks[place->second];
      ++stack.spikes;
      stack.notable += spike.is_notable() ? 1 : 0;
      stack.hosts += on_hosts.emplace(spike.stack, key_of_host(entry.row.host)).second ? 1 : 0;
      stack.first = std::min(stack.first, spike.start);
      stack.last = std::max(stack.last, spike.end);
      stack.rank = std::min(stack.rank, spike.rank);
      stack.score = std::max(stack.score, spike.score);
      stack.process = std::min(stack.process, spike.process);
      stack.function = std::min(stack.function, spike.function);
    });
    return stacks;
  }

  RollupSums sums(const Slice& slice, const SumChoice& choice) override {
    std::vector<const Entry*> entries = entries_of(slice);
    std::erase_if(entries, [&slice](const Entry* entry) { return !entry->row.is_centred_in(slice.span); });
    SumMap stacks, actors;
    const auto read = [&choice](const Entry& entry) {
      return entry.read([&choice](const DigestReader& reader) { return reader.rollup(choice.state); });
    };
    visit_each(entries, read, [&](const Entry& entry, const Rollup& rollup) {
      const uint64_t part = part_of(choice.parting, entry.row);
      const uint64_t host = key_of_host(entry.row.host);
      // The entries of an actor follow each other.
      FlameValue* of_actor = nullptr;
      for (size_t place = 0; place < rollup.stack.size(); ++place) {
        if (place == 0 || rollup.actor[place] != rollup.actor[place - 1])
          of_actor = !choice.actors || choice.actors->contains(rollup.actor[place])
                         ? &actors[{host, rollup.actor[place]}]
                         : nullptr;
        if (of_actor == nullptr || (choice.stacks && !choice.stacks->contains(rollup.stack[place]))) continue;
        const FlameValue value{rollup.samples[place], rollup.nanoseconds[place]};
        *of_actor += value;
        const auto [sum, is_new] = stacks.try_emplace({part, rollup.stack[place]});
        sum->second += value;
        if (is_new) sources_.try_emplace(rollup.stack[place], &entry);
      }
    });
    return {listed_sums(stacks), listed_sums(actors)};
  }

  StackNames names(const Slice& /*slice*/, const KeySet& stacks) override {
    absl::flat_hash_map<const Entry*, KeySet> wanted;
    std::vector<const Entry*> entries;
    for (const std::scoped_lock lock(mutex_); const uint64_t stack : stacks) {
      if (const auto source = sources_.find(stack); source != sources_.end())
        wanted[source->second].insert(stack);
    }
    entries.reserve(wanted.size());
    for (const auto& [entry, keys] : wanted) entries.push_back(entry);
    StackNames all;
    run_in_parallel(entries.size(), [&](size_t place) {
      StackNames some = entries[place]->read(
          [&](const DigestReader& reader) { return reader.names(&wanted.at(entries[place])); });
      const std::scoped_lock lock(mutex_);
      all.stacks.merge(some.stacks);
      all.names.merge(some.names);
    });
    return all;
  }

  std::optional<Recording> open_host(const HostRow& host, WallInterval span, const NoteSink& warn) override {
    RecordingOrigin origin{.path = recording_of_host(path_, host.host), .whole_span = host.span()};
    std::vector<std::string> files;
    for (const Entry* entry : entries_of({span, {host.host}}))
      origin.starts[files.emplace_back(entry->path)] = entry->row.start;
    if (files.empty()) return std::nullopt;
    return open_part(origin, files, warn);
  }

 private:
  std::vector<const Entry*> entries_of(const Slice& slice) {
    const std::scoped_lock lock(mutex_);
    std::vector<const Entry*> entries;
    for (const std::string& host : slice.hosts) {
      for (const Entry& entry : catalogues_.at(host)->entries()) {
        if (entry.row.span().overlaps(slice.span) && slice.labels.allows(entry.row.labels))
          entries.push_back(&entry);
      }
    }
    return entries;
  }

  /// Reads on several threads, and visits on one at a time.
  void visit_each(std::span<const Entry* const> entries, const auto& read, const auto& visit) {
    run_in_parallel(entries.size(), [&](size_t place) {
      if (stop_.stop_requested()) throw Cancelled();
      auto part = read(*entries[place]);
      const std::scoped_lock lock(mutex_);
      visit(*entries[place], part);
    });
  }

  void visit_spikes(const Slice& slice, const SpikeChoice& choice,
                    const std::function<void(const Entry&, SpikeRow&)>& visit) {
    visit_each(entries_of(with_overhang(slice)), std::mem_fn(&Entry::spikes),
               [&](const Entry& entry, std::vector<SpikeRow>& spikes) {
                 for (SpikeRow& spike : spikes) {
                   if (is_chosen(spike, slice.span, choice)) visit(entry, spike);
                 }
               });
  }

  std::string path_;
  HostProgress progress_;
  std::stop_token stop_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<const HostCatalogue>> catalogues_;
  /// For each stack that has been given out, a digest that has its names.
  absl::flat_hash_map<uint64_t, const Entry*> sources_;
};

}  // namespace

std::vector<std::string> hosts_in_folder(const std::string& fleet) {
  std::vector<std::string> names = list_folder(fleet);
  std::erase_if(names, [&fleet](const std::string& name) {
    std::error_code ignored;
    return name.starts_with('.') || name == "lost+found" ||
           !std::filesystem::is_directory(fmt::format("{}/{}", fleet, name), ignored);
  });
  std::ranges::sort(names);
  return names;
}

std::string recording_of_host(const std::string& fleet, const std::string& host) {
  std::string folder = (std::filesystem::path(fleet) / host).string();
  if (!segments_in(folder).empty()) return folder;
  std::vector<std::string> inner = hosts_in_folder(folder);
  for (std::string& name : inner) name.insert(0, folder + "/");
  std::erase_if(inner, [](const std::string& path) { return segments_in(path).empty(); });
  return inner.size() == 1 ? inner.front() : folder;
}

bool is_fleet_folder(const std::string& path) {
  return segments_in(path).empty() &&
         std::ranges::any_of(hosts_in_folder(path), [&path](const std::string& host) {
           return !segments_in(recording_of_host(path, host)).empty();
         });
}

std::unique_ptr<FleetStore> open_folder_store(std::string path, HostProgress progress, std::stop_token stop) {
  return std::make_unique<FolderStore>(std::move(path), std::move(progress), std::move(stop));
}

}  // namespace corescope
