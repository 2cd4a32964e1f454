#include "analysis/views/profile.h"

#include <fmt/format.h>

#include <future>
#include <map>
#include <set>

#include "analysis/reading/one_at_a_time.h"
#include "analysis/recording/labels.h"
#include "analysis/views/flame_frames.h"
#include "analysis/views/segment_tally.h"
#include "analysis/views/stack_merger.h"
#include "analysis/waits/chains.h"
#include "analysis/waits/wait_walk.h"
#include "formats/text/printable.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// In a graph of both states, it ends the stacks of waits.
constexpr const char* kWaitingMark = "[waiting]";
constexpr std::string_view kWakerMark = "[woken by ";

/// The name that a link's own samples count for.
uint32_t name_with_self(const StackTree& tree, uint32_t link, ThreadState state) {
  const uint32_t leaf = tree.frames_of(tree.links[link]).back();
  if (state == ThreadState::running || tree.links[link].self.weight == 0) return leaf;
  std::optional<uint32_t> own;
  uint32_t last = leaf;
  for (const uint32_t name : tree.path_to(link)) {
    const FlameName& frame = tree.names[name];
    if (frame.role == FrameRole::note && (frame.text == kWaitingMark || frame.text.starts_with(kWakerMark)))
      return own.value_or(last);
    if (is_programs_own(frame)) own = name;
    last = name;
  }
  return state == ThreadState::waiting ? own.value_or(leaf) : leaf;
}

std::vector<FunctionShare> function_shares(const StackTree& tree, ThreadState state) {
  std::vector<FunctionShare> shares(tree.names.size());
  for (uint32_t name = 0; name < shares.size(); ++name) shares[name].name = name;
  std::vector<uint32_t> counted_until(tree.names.size());
  for (uint32_t place = 1; place < tree.links.size(); ++place) {
    const StackLink& link = tree.links[place];
    shares[name_with_self(tree, place, state)].self += link.self;
    for (const uint32_t name : tree.frames_of(link)) {
      if (place < counted_until[name]) continue;
      shares[name].total += link.total;
      counted_until[name] = link.subtree_end;
    }
  }
  std::erase_if(shares,
                [&](const FunctionShare& share) { return tree.names[share.name].role <= FrameRole::thread; });
  std::ranges::sort(shares, [&](const FunctionShare& a, const FunctionShare& b) {
    return std::tie(b.self.weight, b.total.weight, tree.names[a.name].text) <
           std::tie(a.self.weight, a.total.weight, tree.names[b.name].text);
  });
  return shares;
}

template <class Key>
std::vector<ThreadShare> heaviest_tasks(const std::map<Key, ThreadShare>& tasks) {
  std::vector<ThreadShare> shares;
  shares.reserve(tasks.size());
  for (const auto& [key, task] : tasks) shares.push_back(task);
  std::ranges::stable_sort(shares, std::greater(), [](const ThreadShare& task) { return task.value.weight; });
  return shares;
}

uint64_t truncated_samples(const StackTree& tree) {
  uint64_t samples = 0;
  for (const StackLink& link : tree.links) {
    // The mark is the frame after the thread's.
    if (link.depth <= 1 && link.depth + link.length > 1 &&
        tree.names[tree.frames_of(link)[1 - link.depth]].role == FrameRole::note)
      samples += link.total.samples;
  }
  return samples;
}

/// Adds up the tallies of segments.
struct ProfileSums {
  void add(const SegmentTally& tally) {
    ++segments;
    for (size_t kind = 0; kind < kSampleKinds; ++kind) {
      all_by_kind[kind] += tally.all_by_kind[kind];
      kept_by_kind[kind] += tally.all_by_kind[kind] - tally.filtered_by_kind[kind];
    }
    if (!tally.dictionary) return;
    stacks.add(*tally.dictionary, tally.stacks);
    lines.add(*tally.dictionary, tally.stacks);
    if (tally.lightest <= tally.heaviest) weights.insert({tally.lightest, tally.heaviest});
    for (size_t id = 0; id < tally.dictionary->threads.size(); ++id) {
      if (tally.threads[id].samples != 0)
        add_thread(*tally.dictionary, tally.dictionary->threads[id], tally.threads[id]);
    }
  }

  void add(std::span<const WaitPart> parts, const Query& query) {
    using Key = std::tuple<ThreadId, StackId, bool, ThreadId, StackId>;
    std::map<const WaitOrigin*, std::map<Key, FlameValue>> by_origin;
    for (const auto& [wait, weight, is_first] : parts) {
      const auto waker = query.shows_wakers ? wait->stored.waker : std::nullopt;
      const ThreadStack own = wait->stored.waiter;
      const ThreadStack other = waker.value_or(ThreadStack());
      by_origin[wait->origin][{own.thread, own.stack, waker.has_value(), other.thread, other.stack}] +=
          {is_first ? 1U : 0U, static_cast<uint64_t>(weight.count())};
    }
    for (const auto& [origin, values] : by_origin) {
      std::vector<WaitTally> tallies;
      std::vector<StackTally> for_lines;
      for (const auto& [key, value] : values) {
        const auto [thread, stack, has_waker, waker, wakers_stack] = key;
        tallies.push_back({{thread, stack}, query.wants_samples() ? kWaitingMark : "", {}, value});
        if (has_waker) {
          tallies.back().ending =
              fmt::format("{}{}]", kWakerMark, waker_label(*origin, {waker, wakers_stack}));
          tallies.back().waker = wakers_stack;
        }
        for_lines.push_back({thread, stack, value});
        add_thread(*origin->dictionary, origin->thread(thread), value);
      }
      stacks.add(*origin->dictionary, tallies);
      lines.add(*origin->dictionary, for_lines);
    }
  }

  void add_thread(const Dictionary& dictionary, const Thread& thread, FlameValue value) {
    const ThreadShare fresh{thread.pid,
                            thread.tid,
                            thread_label(thread),
                            dictionary.cgroups[index_of(thread.cgroup)],
                            {},
                            printable(thread.process)};
    ThreadShare& share =
        threads.try_emplace({fresh.pid, fresh.tid, fresh.name, fresh.cgroup}, fresh).first->second;
    share.value += value;
    // Of a process that was renamed, the same name whichever segment is merged first.
    share.process = std::max(share.process, fresh.process);
    share.workload = std::max(share.workload, dictionary.workload_of(thread.cgroup));
  }

  ptrdiff_t segments = 0;
  std::array<uint64_t, kSampleKinds> all_by_kind{}, kept_by_kind{};
  StackMerger stacks;
  std::map<std::tuple<Pid, Pid, std::string, std::string>, ThreadShare> threads;
  std::set<uint64_t> weights;
  LineTally lines{CountedLines::own};
};

bool weighs_time(const Inquiry& inquiry, const Query& query) {
  return query.wants_waits() || inquiry.recording.event_named(query.event).is_clock;
}

FlameTree with_unit(FlameTree tree, ThreadState state, bool weight_is_time) {
  tree.weight_is_time = weight_is_time;
  tree.counted_noun = std::array{"sample", "wait", "stack"}[index_of(state)];
  return tree;
}

void sum_segments(const Inquiry& inquiry, const Query& query, WallInterval except, const SketchSink& sketch,
                  ProfileSums& sums) {
  const auto segments = std::ranges::count_if(
      inquiry.recording.segments(), [&](const Segment& one) { return one.span.overlaps(query.span); });
  std::chrono::steady_clock::time_point sketched_at;
  // The first merge meets only new stacks, and takes as long as tallying a segment.
  OneAtATime<SegmentTally> merging([&](const SegmentTally& tally) {
    inquiry.throw_if_stopped();
    sums.add(tally);
    if (!sketch || sums.segments + 4 > segments || std::chrono::steady_clock::now() - sketched_at < 400ms)
      return;
    sketch(with_unit(wide_frames_of(sums.stacks.tree(), 1e-4), query.state, weighs_time(inquiry, query)),
           static_cast<double>(sums.segments) / static_cast<double>(segments));
    sketched_at = std::chrono::steady_clock::now();
  });
  inquiry.for_each_segment(query.span, [&](const Segment& segment) {
    if (segment.span.clipped_to(except) != segment.span)
      merging.hand_in(tally_segment(inquiry, segment, query, except));
  });
  merging.finish();
}

WaitCaveats sum_selection(const Inquiry& inquiry, const Query& query, WallInterval except,
                          const SketchSink& sketch, ProfileSums& sums) {
  if (query.wants_waits()) need_waits(inquiry.recording, query.span);
  if (query.state == ThreadState::all) need_time_of_samples(inquiry.recording, query);
  if (query.wants_samples()) sum_segments(inquiry, query, except, sketch, sums);
  if (!query.wants_waits()) return {};
  return walk_waits(inquiry, query, except,
                    [&](std::span<const WaitPart> parts, WallInterval) { sums.add(parts, query); });
}

}  // namespace

void sum_threads(Profile& profile) {
  std::map<Pid, ThreadShare> processes;
  std::map<std::string, ThreadShare> cgroups;
  for (const ThreadShare& thread : profile.threads) {
    if (thread.pid >= 0)
      processes
          .try_emplace(thread.pid, ThreadShare{thread.pid,
                                               -1,
                                               thread.process.empty() ? thread.name : thread.process,
                                               thread.cgroup,
                                               {},
                                               {},
                                               thread.workload})
          .first->second.value += thread.value;
    if (thread.cgroup.empty()) continue;
    const auto [entry, added] = cgroups.try_emplace(thread.cgroup);
    // A thread that ended just before its names were found has none.
    if (added || entry->second.workload < thread.workload)
      entry->second = {-1,
                       -1,
                       cgroup_label(thread.cgroup, thread.workload),
                       thread.cgroup,
                       entry->second.value,
                       {},
                       thread.workload};
    entry->second.value += thread.value;
  }
  profile.processes = heaviest_tasks(processes);
  profile.cgroups = heaviest_tasks(cgroups);
}

Profile profile_of(StackTree stacks, ThreadState state, bool weight_is_time) {
  Profile profile{.stacks = std::move(stacks)};
  auto functions = std::async(std::launch::async, function_shares, std::cref(profile.stacks), state);
  profile.tree = with_unit(flame_tree_of(profile.stacks), state, weight_is_time);
  profile.functions = functions.get();
  profile.truncated = truncated_samples(profile.stacks);
  return profile;
}

Profile build_profile(const Inquiry& inquiry, const Query& query, WallInterval except,
                      const SketchSink& sketch, const Folding& folding) {
  ProfileSums sums;
  const WaitCaveats of_waits = sum_selection(inquiry, query, except, sketch, sums);
  Profile profile = profile_of(folded(std::exchange(sums.stacks, {}).tree(), folding), query.state,
                               weighs_time(inquiry, query));
  profile.all_by_kind = sums.all_by_kind;
  profile.kept_by_kind = sums.kept_by_kind;
  profile.weights_differ = sums.weights.size() > 1 || query.wants_waits();
  profile.threads = heaviest_tasks(sums.threads);
  sum_threads(profile);
  profile.lines = sums.lines.lines();
  profile.caveats = caveats_in(inquiry, query, except);
  profile.caveats.waits = of_waits;
  return profile;
}

std::vector<LineShare> lines_with_calls(const Inquiry& inquiry, const Query& query) {
  ProfileSums sums{.lines = LineTally(CountedLines::with_calls)};
  sum_selection(inquiry, query, {}, {}, sums);
  return sums.lines.lines();
}

std::string describe_line(const LineShare& line) {
  return fmt::format("{}:{}", base_name(line.file), line.line);
}

std::vector<LineShare> hottest_lines(const Profile& profile, const std::string& function, size_t count) {
  std::vector<LineShare> lines;
  for (const LineShare& line : profile.lines) {
    if (lines.size() < count && line.function == function) lines.push_back(line);
  }
  return lines;
}

}  // namespace corescope
