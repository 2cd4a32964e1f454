#include "analysis/views/segment_tally.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "formats/model/languages.h"

namespace corescope {
namespace {

/// Counts the matching samples of one segment. Its time goes into cache misses, so nearly every sample is
/// only counted in two small cells: those of a segment mostly have one weight, and a stack mostly one
/// thread's name.
class StackCounter {
 public:
  StackCounter(const Dictionary& dictionary, const EventInfo& event, uint64_t usual_weight,
               SegmentTally& tally)
      : dictionary_(dictionary),
        event_(event),
        usual_weight_(usual_weight),
        tally_(tally),
        threads_(dictionary.threads.size() + 1),
        stacks_(dictionary.leaf.size()) {
    tally_.threads.resize(threads_.size());
  }

  void add(std::span<const Sample* const> samples) {
    // Copies, since the compiler must assume that a stored count changes all that is not.
    const std::span<Cell> threads = threads_;
    const std::span<Cell> stacks = stacks_;
    const uint64_t usual_weight = usual_weight_;
    for (const Sample* sample : samples) {
      Cell& thread = threads[std::min(index_of(sample->thread), threads.size() - 1)];
      if (sample->weight == usual_weight && index_of(sample->stack) < stacks.size()) {
        Cell& stack = stacks[index_of(sample->stack)];
        if (stack.namesake == thread.namesake && stack.namesake != kNoThread && thread.count != UINT32_MAX &&
            stack.count != UINT32_MAX) {
          ++stack.count;
          ++thread.count;
          continue;
        }
      }
      add_unusual(*sample);
    }
  }

  void finish() {
    const uint64_t each = event_.samples_in(usual_weight_);
    const auto value_of = [&](const Cell& cell) {
      return FlameValue{cell.count * each, cell.count * usual_weight_};
    };
    for (size_t thread = 0; thread < threads_.size(); ++thread)
      tally_.threads[thread] += value_of(threads_[thread]);
    tally_.stacks.reserve(stacks_.size() + others_.size());
    for (size_t stack = 0; stack < stacks_.size(); ++stack) {
      FlameValue value = value_of(stacks_[stack]);
      if (!weighed_.empty()) value += weighed_[stack];
      if (value.samples != 0)
        tally_.stacks.push_back({stacks_[stack].namesake, id_at<StackId>(stack), value});
    }
    for (const auto& [key, value] : others_) tally_.stacks.push_back({key.first, key.second, value});
  }

 private:
  static constexpr ThreadId kNoThread{~0U};
  struct Cell {
    /// The first thread of that name. For a stack, of the name under which it was first seen.
    ThreadId namesake = kNoThread;
    uint32_t count = 0;  ///< Of samples of the usual weight.
  };

  ThreadId namesake_of(size_t thread) {
    ThreadId& namesake = threads_[thread].namesake;
    if (namesake != kNoThread) return namesake;
    const auto id = id_at<ThreadId>(thread);
    return namesake = thread == dictionary_.threads.size()
                          ? id
                          : by_name_.try_emplace(thread_label(dictionary_.threads[thread]), id).first->second;
  }

  [[gnu::noinline]] void add_unusual(const Sample& sample) {
    const size_t thread = std::min(index_of(sample.thread), threads_.size() - 1);
    const ThreadId namesake = namesake_of(thread);
    const FlameValue value{event_.samples_in(sample.weight), sample.weight};
    tally_.threads[thread] += value;
    if (!event_.is_counted) {
      tally_.lightest = std::min(tally_.lightest, sample.weight);
      tally_.heaviest = std::max(tally_.heaviest, sample.weight);
    }
    Cell* const stack = index_of(sample.stack) < stacks_.size() ? &stacks_[index_of(sample.stack)] : nullptr;
    if (stack != nullptr && stack->namesake == kNoThread) stack->namesake = namesake;
    if (stack == nullptr || stack->namesake != namesake) {
      others_[{namesake, sample.stack}] += value;
    } else if (sample.weight == usual_weight_ && stack->count != UINT32_MAX) {
      ++stack->count;
    } else {
      weighed_.resize(stacks_.size());
      weighed_[index_of(sample.stack)] += value;
    }
  }

  const Dictionary& dictionary_;
  const EventInfo& event_;
  uint64_t usual_weight_;
  SegmentTally& tally_;
  std::vector<Cell> threads_, stacks_;
  absl::flat_hash_map<std::string, ThreadId> by_name_;
  /// For each stack, the samples of its first name and of other weights. Empty while there are none.
  std::vector<FlameValue> weighed_;
  absl::flat_hash_map<std::pair<ThreadId, StackId>, FlameValue> others_;
};

/// Picks the samples of a track that match, and counts all by their kind.
class SamplePicker {
 public:
  SamplePicker(const SampleFilter& filter, const Query& query, MonoInterval left_out, SegmentTally& tally)
      : filter_(filter),
        left_out_(left_out),
        is_plain_(!query.filters_threads() && !query.filters_stacks() && !filter.event()->is_counted),
        wanted_kinds_(query.kinds.to_ullong()),
        tally_(tally) {}

  std::span<const Sample* const> pick(std::span<const Sample> samples) {
    if (samples.empty()) return {};
    picked_.resize(std::max(picked_.size(), samples.size()));
    const bool is_inside = filter_.in_span(samples.front()) && filter_.in_span(samples.back()) &&
                           !left_out_.overlaps({samples.front().time, samples.back().time + 1ns});
    return std::span(picked_).first(
        is_plain_ && is_inside && samples.size() <= kFullLane ? pick_by_kind(samples) : pick_any(samples));
  }

 private:
  /// The counts of all kinds fit in one register, in lanes of this many bits.
  static constexpr unsigned kLaneBits = 64 / kSampleKinds;
  static constexpr uint64_t kFullLane = (uint64_t{1} << kLaneBits) - 1;

  size_t pick_by_kind(std::span<const Sample> samples) {
    const Sample** next = picked_.data();
    const uint64_t wanted_kinds = wanted_kinds_;
    uint64_t lanes = 0;
    for (const Sample& sample : samples) {
      lanes += uint64_t{1} << (index_of(sample.kind) * kLaneBits);
      // With no branch on whether it matches, which nothing predicts.
      *next = &sample;
      next += wanted_kinds >> index_of(sample.kind) & 1;
    }
    for (uint64_t& count : tally_.all_by_kind) count += std::exchange(lanes, lanes >> kLaneBits) & kFullLane;
    return static_cast<size_t>(next - picked_.data());
  }

  size_t pick_any(std::span<const Sample> samples) {
    const EventInfo& event = *filter_.event();
    size_t count = 0;
    for (const Sample& sample : samples) {
      if (!filter_.in_span(sample) || left_out_.contains(sample.time)) continue;
      tally_.all_by_kind[index_of(sample.kind)] += event.samples_in(sample.weight);
      if (!filter_.matches(ThreadStack{sample.thread, sample.stack}))
        tally_.filtered_by_kind[index_of(sample.kind)] += event.samples_in(sample.weight);
      picked_[count] = &sample;
      count += filter_.matches(sample) ? 1 : 0;
    }
    return count;
  }

  const SampleFilter& filter_;
  MonoInterval left_out_;
  bool is_plain_;
  uint64_t wanted_kinds_;
  SegmentTally& tally_;
  std::vector<const Sample*> picked_;
};

void add_fingerprints(const Dictionary& dictionary, std::span<StackTally> tallies) {
  std::vector<uint64_t> of_function;
  of_function.reserve(dictionary.functions.size());
  for (const Function& function : dictionary.functions) {
    const Module& module = dictionary.module_of(function);
    const bool may_show_start = function.name.empty() || language_of(module.kind) != nullptr;
    of_function.push_back(absl::HashOf(function.name, may_show_start ? function.start : 0,
                                       function.is_inlined, module.path, module.kind));
  }
  std::vector<uint64_t> of_frame;
  of_frame.reserve(dictionary.frames.size());
  for (const Frame& frame : dictionary.frames) of_frame.push_back(of_function[index_of(frame.function)]);
  // Each node waits for its parent, so this step is short. The frames' hashes are well mixed already.
  constexpr uint64_t kOddFactor = 0x9e3779b97f4a7c15;
  std::vector<uint64_t> of_node(dictionary.parent.size());
  std::iota(of_node.begin(), of_node.begin() + kRootNodes, 1);
  for (size_t node = kRootNodes; node < of_node.size(); ++node) {
    const uint64_t of_callers = of_node[index_of(dictionary.parent[node])];
    of_node[node] = (std::rotl(of_callers, 29) ^ of_frame[index_of(dictionary.frame[node])]) * kOddFactor;
  }
  for (StackTally& tally : tallies) {
    if (index_of(tally.stack) < dictionary.leaf.size())
      tally.fingerprint = of_node[index_of(dictionary.leaf[index_of(tally.stack)])];
  }
}

}  // namespace

SegmentTally tally_segment(const Inquiry& inquiry, const Segment& segment, const Query& query,
                           WallInterval except) {
  const SampleFilter filter(inquiry, segment, query);
  SegmentTally tally;
  if (filter.event() == nullptr) return tally;
  SamplePicker picker(filter, query, segment.clock.to_mono(except), tally);
  std::optional<StackCounter> counter;
  filter.read_tracks([&](const Track& track) {
    const std::span<const Sample* const> picked = picker.pick(track.samples);
    if (picked.empty()) return;
    if (!counter) {
      tally.dictionary = inquiry.dictionary(segment, query.span.end, query.shows_interpreter);
      counter.emplace(*tally.dictionary, *filter.event(), picked.front()->weight, tally);
    }
    counter->add(picked);
  });
  if (!counter) return tally;
  counter->finish();
  // It takes a pass over the whole dictionary, but on this thread, whereas merging is for one at a time.
  if (tally.stacks.size() > tally.dictionary->leaf.size() / 8)
    add_fingerprints(*tally.dictionary, tally.stacks);
  return tally;
}

}  // namespace corescope
