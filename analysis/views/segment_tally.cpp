#include "analysis/views/segment_tally.h"

#include <absl/container/flat_hash_map.h>

#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"

namespace corescope {
namespace {

class StackCounter {
 public:
  explicit StackCounter(const Dictionary& dictionary)
      : dictionary_(dictionary),
        namesakes_(dictionary.threads.size() + 1, kNoThread),
        by_stack_(dictionary.leaf.size()) {}

  void add(size_t thread, StackId stack, FlameValue value) {
    const ThreadId namesake = namesakes_[thread] != kNoThread ? namesakes_[thread] : find_namesake(thread);
    // Most stacks occur under one name, which then needs no hashing.
    if (index_of(stack) < by_stack_.size()) {
      StackTally& first = by_stack_[index_of(stack)];
      if (first.value.samples == 0) first = {namesake, stack, {}};
      if (first.thread == namesake) {
        first.value += value;
        return;
      }
    }
    others_[{namesake, stack}] += value;
  }

  std::vector<StackTally> tallies() && {
    std::erase_if(by_stack_, [](const StackTally& tally) { return tally.value.samples == 0; });
    for (const auto& [key, value] : others_) by_stack_.push_back({key.first, key.second, value});
    return std::move(by_stack_);
  }

 private:
  static constexpr ThreadId kNoThread{~0U};

  ThreadId find_namesake(size_t thread) {
    const auto id = id_at<ThreadId>(thread);
    return namesakes_[thread] =
               thread == dictionary_.threads.size()
                   ? id
                   : by_name_.try_emplace(thread_label(dictionary_.threads[thread]), id).first->second;
  }

  const Dictionary& dictionary_;
  std::vector<ThreadId> namesakes_;
  absl::flat_hash_map<std::string, ThreadId> by_name_;
  std::vector<StackTally> by_stack_;
  absl::flat_hash_map<std::pair<ThreadId, StackId>, FlameValue> others_;
};

void add_fingerprints(const Dictionary& dictionary, std::span<StackTally> tallies) {
  std::vector<uint64_t> of_function;
  of_function.reserve(dictionary.functions.size());
  for (const Function& function : dictionary.functions) {
    const Module& module = dictionary.module_of(function);
    of_function.push_back(absl::HashOf(function.name, function.name.empty() ? function.start : 0,
                                       function.is_inlined, module.path, module.kind));
  }
  std::vector<uint64_t> of_node(dictionary.parent.size());
  for (size_t node = 0; node < of_node.size(); ++node) {
    of_node[node] = node < kRootNodes
                        ? node + 1
                        : absl::HashOf(of_node[index_of(dictionary.parent[node])],
                                       of_function[index_of(dictionary.function_id_at(id_at<NodeId>(node)))]);
  }
  for (StackTally& tally : tallies) {
    if (index_of(tally.stack) < dictionary.leaf.size())
      tally.fingerprint = of_node[index_of(dictionary.leaf[index_of(tally.stack)])];
  }
}

}  // namespace

SegmentTally tally_segment(const Recording& recording, const Segment& segment, const Query& query,
                           WallInterval except, const std::stop_token& stop) {
  const SampleFilter filter(recording, segment, query);
  const MonoInterval left_out = segment.clock.to_mono(except);
  SegmentTally tally;
  std::optional<StackCounter> counter;
  std::vector<const Sample*> matching;
  const bool is_plain = !query.filters_threads() && !query.filters_stacks();
  const uint64_t wanted_kinds = query.kinds.to_ullong();
  filter.read_tracks(stop, [&](const Track& track) {
    const EventInfo& event = *filter.event();
    matching.resize(std::max(matching.size(), track.samples.size()));
    size_t count = 0;
    // Two sets of sums, so that a run of one kind does not wait for its own additions.
    std::array<std::array<uint64_t, kSampleKinds>, 2> kinds{};
    size_t turn = 0;
    for (const Sample& sample : track.samples) {
      if (!filter.in_span(sample) || left_out.contains(sample.time)) continue;
      kinds[turn ^= 1][index_of(sample.kind)] += event.samples_in(sample.weight);
      // With no branch on whether it matches, which nothing predicts.
      matching[count] = &sample;
      count += (is_plain ? (wanted_kinds >> index_of(sample.kind) & 1) != 0 : filter.matches(sample)) ? 1 : 0;
    }
    for (size_t kind = 0; kind < kSampleKinds; ++kind)
      tally.all_by_kind[kind] += kinds[0][kind] + kinds[1][kind];
    if (count == 0) return;
    if (!counter) {
      tally.dictionary = recording.dictionary(segment, query.span.end);
      tally.threads.resize(tally.dictionary->threads.size() + 1);
      counter.emplace(*tally.dictionary);
    }
    for (const Sample* sample : std::span(matching).first(count)) {
      const FlameValue value{event.samples_in(sample->weight), sample->weight};
      const size_t thread = std::min(index_of(sample->thread), tally.threads.size() - 1);
      tally.threads[thread] += value;
      counter->add(thread, sample->stack, value);
      if (event.is_counted) continue;
      tally.lightest = std::min(tally.lightest, sample->weight);
      tally.heaviest = std::max(tally.heaviest, sample->weight);
    }
  });
  if (!counter) return tally;
  tally.stacks = std::move(*counter).tallies();
  // It takes a pass over the whole dictionary, but on this thread, whereas merging is for one at a time.
  if (tally.stacks.size() > tally.dictionary->leaf.size() / 8)
    add_fingerprints(*tally.dictionary, tally.stacks);
  return tally;
}

}  // namespace corescope
