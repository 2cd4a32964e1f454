#include "viewer/model/track_list.h"

#include <absl/container/flat_hash_set.h>

#include "analysis/query/sample_filter.h"
#include "formats/bytes/hashing.h"

namespace corescope {
namespace {

/// Until the user says otherwise, so many processes are open, and each lists so many threads.
constexpr size_t kOpenProcesses = 3;
constexpr size_t kListedThreads = 8;

/// Lays rows one below the other, and opens the first few tracks.
class RowStack {
 public:
  RowStack(const TrackChoices& choices, const TrackRoom& room, size_t worth_opening)
      : choices_(choices), room_(room) {
    // A track needs about ten lines to tell a story, and a few folded ones should be in sight too.
    constexpr int kLinesOfAStory = 10;
    constexpr int kFoldedInSight = 4;
    unopened_ =
        std::clamp(room.lines / kLinesOfAStory, 1, static_cast<int>(std::clamp<size_t>(worth_opening, 1, 4)));
    usual_rows_ = std::clamp(((room.lines - kFoldedInSight) / unopened_) - 1, 4, 2 * kLinesOfAStory);
  }

  void add_pinned(RowKind kind) {
    for (TrackRow row : choices_.pinned) {
      row.is_pinned = true;
      if (row.kind() == kind) add_track(std::move(row));
    }
  }

  bool takes(const RowKey& key) const { return !listed_.contains(key) && !choices_.hidden.contains(key); }

  void add_track(TrackRow row) {
    if (!takes(row.key)) return;
    listed_.insert(row.key);
    const bool is_notable = row.kind() == RowKind::cpu || row.part || row.is_pinned ||
                            room_.notable.empty() || room_.notable.contains(row.key.second);
    row.is_open = is_open(row.key, is_notable && unopened_-- > 0);
    if (row.is_open) row.frame_rows = frame_rows_of(row.key);
    add(std::move(row));
  }

  /// Returns whether it is open.
  bool add_group(RowKey key, std::span<const NamedThread* const> threads, int indent, bool is_open_anyway) {
    TrackRow row{.key = key,
                 .thread = *threads.front(),
                 .members = threads.size(),
                 .indent = indent,
                 .is_open = is_open(key, is_open_anyway)};
    for (const NamedThread* thread : row.is_open ? threads.first(0) : threads) {
      row.owners.push_back(track_of(*thread));
      row.tids.push_back(thread->tid);
    }
    add(std::move(row));
    return rows_.back().is_open;
  }

  std::vector<TrackRow> rows() && { return std::move(rows_); }

 private:
  bool is_open(const RowKey& key, bool otherwise) const {
    const auto chosen = choices_.open.find(key);
    return chosen == choices_.open.end() ? otherwise : chosen->second;
  }

  int frame_rows_of(const RowKey& key) const {
    if (const auto chosen = choices_.frame_rows.find(key); chosen != choices_.frame_rows.end())
      return chosen->second;
    const auto depth = room_.depths.find(key);
    return depth == room_.depths.end() ? usual_rows_ : std::clamp(depth->second, 2, usual_rows_);
  }

  void add(TrackRow row) {
    row.top = rows_.empty() ? 0 : rows_.back().bottom();
    rows_.push_back(std::move(row));
  }

  const TrackChoices& choices_;
  const TrackRoom& room_;
  int unopened_ = 0;
  int usual_rows_ = 0;
  absl::flat_hash_set<RowKey> listed_;
  std::vector<TrackRow> rows_;
};

RowKey process_key(RowKind kind, const NamedThread& thread) {
  return {kind, track_of(NamedThread{thread.pid, thread.pid})};
}

void add_process(RowStack& stack, std::span<const NamedThread* const> threads, int indent,
                 bool is_open_anyway) {
  const auto add_threads = [&stack](std::span<const NamedThread* const> some, int their_indent) {
    for (const NamedThread* thread : some) {
      TrackRow row = row_of(*thread);
      row.indent = their_indent;
      stack.add_track(std::move(row));
    }
  };
  if (threads.size() == 1) {
    add_threads(threads, indent);
  } else if (stack.add_group(process_key(RowKind::process, *threads[0]), threads, indent, is_open_anyway)) {
    const size_t listed = threads.size() <= kListedThreads + 1 ? threads.size() : kListedThreads;
    add_threads(threads.first(listed), indent + 1);
    const auto rest = threads.subspan(listed);
    if (!rest.empty() && stack.add_group(process_key(RowKind::rest, *rest[0]), rest, indent + 1, false))
      add_threads(rest, indent + 1);
  }
}

bool is_filtered_out(const Query& filter, const NamedThread& thread) {
  return hides_thread(filter, thread.pid, thread.comm, thread.process);
}

/// Of each process that has some, the threads that are to get a row.
std::vector<std::vector<const NamedThread*>> threads_to_list(const ContainerThreads& container,
                                                             const Query& filter, const RowStack& stack) {
  std::vector<std::vector<const NamedThread*>> processes;
  for (const ProcessThreads& process : container.processes) {
    if (!stack.takes(process_key(RowKind::process, process.threads[0]))) continue;
    processes.emplace_back();
    for (const NamedThread& thread : process.threads) {
      if (stack.takes({RowKind::thread, track_of(thread)}) && !is_filtered_out(filter, thread))
        processes.back().push_back(&thread);
    }
    if (processes.back().empty()) processes.pop_back();
  }
  return processes;
}

struct DepthUse {
  Nanos covered{};
  Nanos of_wanted{};
  /// The name that has most of the time, if any has, and by how much it leads all others together.
  uint32_t leader = 0;
  Nanos lead{};
};

std::vector<DepthUse> use_of_depths(const TimelineTrack& track, WallInterval view,
                                    const std::vector<bool>& wanted) {
  std::vector<DepthUse> depths;
  for (const TrackFrame& frame : track.frames) {
    const Nanos time = frame.span.clipped_to(view).length();
    if (time <= 0ns) continue;
    depths.resize(std::max<size_t>(depths.size(), frame.depth + 1));
    DepthUse& use = depths[frame.depth];
    use.covered += time;
    if (frame.name < wanted.size() && wanted[frame.name]) use.of_wanted += time;
    use.lead += frame.name == use.leader ? time : -time;
    if (use.lead < 0ns) std::tie(use.leader, use.lead) = std::pair(frame.name, -use.lead);
  }
  return depths;
}

}  // namespace

TrackRow row_of(const NamedThread& thread) {
  return {{RowKind::thread, track_of(thread)}, thread, {track_of(thread)}, {thread.tid}};
}

TrackRow row_of(CpuId cpu) { return {{RowKind::cpu, track_of(cpu)}, {}, {track_of(cpu)}}; }

void TrackChoices::toggle_pin(const TrackRow& row) {
  if (std::erase_if(pinned, [&row](const TrackRow& one) { return one.key == row.key; }) != 0) return;
  pinned.push_back(row.kind() == RowKind::cpu ? row_of(row.cpu()) : row_of(row.thread));
  pinned.back().part = row.part;
}

std::vector<TrackRow> thread_rows(std::span<const CastMember> cast,
                                  std::span<const ContainerThreads> containers, const Query& filter,
                                  const TrackChoices& choices, const TrackRoom& room) {
  const auto is_further = [&room](const CastMember& one) {
    return !room.notable.contains(track_of(one.thread));
  };
  RowStack stack(choices, room,
                 room.notable.empty()
                     ? SIZE_MAX
                     : room.notable.size() + choices.pinned.size() + std::ranges::count_if(cast, is_further));
  stack.add_pinned(RowKind::thread);
  for (const auto& [thread, part] : cast) {
    TrackRow row = row_of(thread);
    row.part = part;
    if (!is_filtered_out(filter, thread)) stack.add_track(std::move(row));
  }
  const bool names_containers = containers.size() > 1;
  size_t groups = 0;
  for (const ContainerThreads& container : containers) {
    const std::vector<std::vector<const NamedThread*>> processes = threads_to_list(container, filter, stack);
    std::vector<const NamedThread*> all;
    for (const auto& threads : processes) all.insert(all.end(), threads.begin(), threads.end());
    if (all.empty()) continue;
    const RowKey key{RowKind::container, TrackId{stable_hash(all[0]->cgroup)}};
    if (names_containers && (!stack.takes(key) || !stack.add_group(key, all, 0, true))) continue;
    for (const auto& threads : processes)
      add_process(stack, threads, names_containers ? 1 : 0, threads.size() > 1 && groups++ < kOpenProcesses);
  }
  return std::move(stack).rows();
}

std::vector<TrackRow> cpu_rows(std::span<const CpuId> cpus, const TrackChoices& choices,
                               const TrackRoom& room) {
  RowStack stack(choices, room, cpus.size());
  stack.add_pinned(RowKind::cpu);
  for (const CpuId cpu : cpus) stack.add_track(row_of(cpu));
  return std::move(stack).rows();
}

uint32_t first_shown_depth(const TimelineTrack& track, WallInterval view, int rows,
                           const std::vector<bool>& wanted) {
  const std::vector<DepthUse> depths = use_of_depths(track, view, wanted);
  if (depths.empty()) return 0;
  const auto depth_of = [&depths](auto place) { return static_cast<int>(place - depths.begin()); };
  // Deeper rows have less than a fifth of the time, and the shared ones have one name for 95% of it.
  const int useful = depth_of(
      std::ranges::find_if(depths, [&](const DepthUse& use) { return 5 * use.covered < depths[0].covered; }));
  const int shared = depth_of(std::ranges::find_if(
      depths, [&](const DepthUse& use) { return 10 * use.lead < 9 * depths[0].covered; }));
  const int first = std::max(0, std::min(shared - 1, useful - rows));
  const auto found = std::ranges::max_element(depths, {}, &DepthUse::of_wanted);
  if (found->of_wanted == 0ns) return first;
  // With a row or two of what it called, and one of its caller.
  const int least = std::min(depth_of(found) + (rows / 3), std::max(useful - 1, depth_of(found))) + 1 - rows;
  return std::max(0, std::max(least, std::min(first, depth_of(found) - 1)));
}

}  // namespace corescope
