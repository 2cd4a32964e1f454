#include "analysis/views/profile.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <set>

#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "analysis/views/flame_merger.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

struct SegmentTally {
  std::vector<StackTally> stacks;
  std::array<uint64_t, kSampleKinds> all_by_kind{};
  uint64_t lightest = UINT64_MAX;
  uint64_t heaviest = 0;
};

SegmentTally tally_segment(const SampleFilter& filter, MonoInterval except, const std::stop_token& stop) {
  SegmentTally tally;
  absl::flat_hash_map<std::pair<ThreadId, StackId>, FlameValue> values;
  filter.read_tracks(stop, [&](const Track& track) {
    for (const Sample& sample : track.samples) {
      if (!filter.in_span(sample) || except.contains(sample.time)) continue;
      const uint64_t samples = filter.event()->samples_in(sample.weight);
      tally.all_by_kind[index_of(sample.kind)] += samples;
      if (!filter.matches(sample)) continue;
      values[{sample.thread, sample.stack}] += {samples, sample.weight};
      if (filter.event()->is_counted) continue;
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

using LineValues = std::map<std::tuple<std::string, std::string, uint32_t>, FlameValue>;

void add_lines(const Dictionary& dictionary, std::span<const StackTally> tallies, LineValues& lines) {
  if (dictionary.lines.empty()) return;
  absl::flat_hash_map<std::tuple<FunctionId, uint32_t, uint32_t>, FlameValue> own;
  for (const StackTally& tally : tallies) {
    if (index_of(tally.stack) >= dictionary.leaf.size() || is_root(dictionary.leaf[index_of(tally.stack)]))
      continue;
    const NodeId leaf = dictionary.leaf[index_of(tally.stack)];
    const SourceLine place = dictionary.lines[index_of(dictionary.frame[index_of(leaf)])];
    if (place.file != 0) own[{dictionary.function_id_at(leaf), place.file, place.line}] += tally.value;
  }
  for (const auto& [key, value] : own) {
    const auto [function, file, line] = key;
    lines[{function_label(dictionary, dictionary.functions[index_of(function)]).text,
           printable(dictionary.source_files[file]), line}] += value;
  }
}

uint64_t truncated_samples(const FlameTree& tree) {
  uint64_t samples = 0;
  for (const FlameNode& node : tree.nodes) {
    if (node.depth == 2 && tree.names[node.name].role == FrameRole::note) samples += node.total.samples;
  }
  return samples;
}

}  // namespace

Profile build_profile(const Recording& recording, const Query& query, const std::stop_token& stop,
                      WallInterval except) {
  Profile profile;
  FlameMerger merger;
  std::map<std::tuple<Pid, Pid, std::string, std::string>, FlameValue> threads;
  std::set<uint64_t> weights;
  LineValues lines;
  std::mutex mutex;
  recording.for_each_segment(query.span, stop, [&](const Segment& segment) {
    if (segment.span.clipped_to(except) == segment.span) return;
    const SampleFilter filter(recording, segment, query);
    const SegmentTally tally = tally_segment(filter, segment.clock.to_mono(except), stop);
    const auto dictionary = tally.stacks.empty() ? nullptr : recording.dictionary(segment, query.span.end);
    const std::scoped_lock lock(mutex);
    std::ranges::transform(profile.all_by_kind, tally.all_by_kind, profile.all_by_kind.begin(), std::plus());
    if (!dictionary || stop.stop_requested()) return;
    merger.add(*dictionary, tally.stacks);
    add_lines(*dictionary, tally.stacks, lines);
    if (tally.lightest <= tally.heaviest) weights.insert({tally.lightest, tally.heaviest});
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
  for (const auto& [key, value] : lines)
    profile.lines.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), value});
  std::ranges::stable_sort(profile.lines, std::greater(),
                           [](const LineShare& line) { return line.value.weight; });
  profile.losses = losses_in(recording, query);
  return profile;
}

std::vector<WallGap> losses_in(const Recording& recording, const Query& query) {
  std::vector<WallGap> losses = recording.gaps(query.span);
  std::erase_if(losses, [&](const WallGap& gap) { return !is_loss(gap.reason) || !query.has_cpu(gap.cpu); });
  return losses;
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
