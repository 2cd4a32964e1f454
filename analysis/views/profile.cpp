#include "analysis/views/profile.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <set>

#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "analysis/views/flame_merger.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

struct SegmentTally {
  std::vector<StackTally> stacks;
  std::array<uint64_t, kSampleKinds> all_by_kind{};
  uint64_t lightest = UINT64_MAX;
  uint64_t heaviest = 0;
};

SegmentTally tally_segment(const SampleFilter& filter, const std::stop_token& stop) {
  SegmentTally tally;
  absl::flat_hash_map<std::pair<ThreadId, StackId>, FlameValue> values;
  filter.read_tracks(stop, [&](const Track& track) {
    for (const Sample& sample : track.samples) {
      if (!filter.in_span(sample)) continue;
      ++tally.all_by_kind[index_of(sample.kind)];
      if (!filter.matches(sample)) continue;
      values[{sample.thread, sample.stack}] += {1, sample.weight};
      tally.lightest = std::min(tally.lightest, sample.weight);
      tally.heaviest = std::max(tally.heaviest, sample.weight);
    }
  });
  tally.stacks.reserve(values.size());
  for (const auto& [key, value] : values) tally.stacks.push_back({key.first, key.second, value});
  return tally;
}

std::vector<FunctionShare> function_shares(const FlameTree& tree) {
  std::vector<FunctionShare> shares(tree.names.size());
  std::vector<uint32_t> counted_until(tree.names.size());
  for (uint32_t position = 0; position < tree.nodes.size(); ++position) {
    const FlameNode& node = tree.nodes[position];
    shares[node.name].name = node.name;
    shares[node.name].self += node.self;
    if (position < counted_until[node.name]) continue;
    shares[node.name].total += node.total;
    counted_until[node.name] = node.subtree_end;
  }
  std::erase_if(shares,
                [&](const FunctionShare& share) { return tree.names[share.name].role <= FrameRole::thread; });
  std::ranges::sort(shares, [&](const FunctionShare& a, const FunctionShare& b) {
    return std::tie(b.self.weight, b.total.weight, tree.names[a.name].text) <
           std::tie(a.self.weight, a.total.weight, tree.names[b.name].text);
  });
  return shares;
}

uint64_t truncated_samples(const FlameTree& tree) {
  uint64_t samples = 0;
  for (const FlameNode& node : tree.nodes) {
    if (node.depth == 2 && tree.names[node.name].role == FrameRole::note) samples += node.total.samples;
  }
  return samples;
}

}  // namespace

Profile build_profile(const Recording& recording, const Query& query, const std::stop_token& stop) {
  Profile profile;
  FlameMerger merger;
  std::map<std::tuple<Pid, Pid, std::string, std::string>, FlameValue> threads;
  std::set<uint64_t> weights;
  std::mutex mutex;
  recording.for_each_segment(query.span, stop, [&](const Segment& segment) {
    const SampleFilter filter(recording, segment, query);
    const SegmentTally tally = tally_segment(filter, stop);
    const auto dictionary = tally.stacks.empty() ? nullptr : recording.dictionary(segment, query.span.end);
    const std::scoped_lock lock(mutex);
    std::ranges::transform(profile.all_by_kind, tally.all_by_kind, profile.all_by_kind.begin(), std::plus());
    if (!dictionary || stop.stop_requested()) return;
    merger.add(*dictionary, tally.stacks);
    weights.insert({tally.lightest, tally.heaviest});
    std::vector<FlameValue> by_thread(dictionary->threads.size() + 1);
    for (const StackTally& entry : tally.stacks)
      by_thread[std::min(index_of(entry.thread), by_thread.size() - 1)] += entry.value;
    for (size_t id = 0; id < dictionary->threads.size(); ++id) {
      const Thread& thread = dictionary->threads[id];
      if (by_thread[id].samples == 0) continue;
      threads[{thread.pid, thread.tid, thread_label(thread), dictionary->cgroups[index_of(thread.cgroup)]}] +=
          by_thread[id];
    }
  });
  if (stop.stop_requested()) return profile;

  profile.tree = std::move(merger).finish();
  const auto event = std::ranges::find(recording.events(), query.event, &EventInfo::name);
  profile.tree.weight_is_time = event != recording.events().end() && event->is_clock;
  profile.functions = function_shares(profile.tree);
  profile.truncated = truncated_samples(profile.tree);
  profile.weights_differ = weights.size() > 1;
  for (const auto& [key, value] : threads) {
    const auto& [pid, tid, name, cgroup] = key;
    profile.threads.push_back({pid, tid, name, cgroup, value});
  }
  std::ranges::stable_sort(profile.threads, std::greater(),
                           [](const ThreadShare& thread) { return thread.value.weight; });
  profile.losses = recording.gaps(query.span);
  std::erase_if(profile.losses,
                [&](const WallGap& gap) { return !is_loss(gap.reason) || !query.has_cpu(gap.cpu); });
  return profile;
}

std::string describe_losses(std::span<const WallGap> gaps) {
  uint64_t samples = 0;
  bool uncounted = false;
  std::set<std::string_view> reasons;
  for (const WallGap& gap : gaps) {
    if (!is_loss(gap.reason)) continue;
    samples += gap.samples;
    uncounted = uncounted || gap.samples == 0;
    reasons.insert(kGapReasonNames[index_of(gap.reason)]);
  }
  if (reasons.empty()) return {};
  const std::string amount = samples == 0 ? "an unknown number of samples"
                                          : (uncounted ? "at least " : "") + counted(samples, "sample");
  return fmt::format("{} lost ({})", amount, fmt::join(reasons, ", "));
}

}  // namespace corescope
