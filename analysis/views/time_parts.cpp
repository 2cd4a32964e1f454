#include "analysis/views/time_parts.h"

#include <map>
#include <mutex>

#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "analysis/waits/wait_walk.h"

namespace corescope {
namespace {

/// More parts would tell the spread better, and shorter ones would miss longer runs.
constexpr int64_t kMostParts = 16;
constexpr Nanos kShortestPart = 100ms;
/// Of all CPUs together. It takes about 40 ms to read.
constexpr Nanos kMostCpuTimeRead = 4h;

std::vector<WallInterval> parts_of(const ComparedSide& side) {
  const WallInterval span = side.query.span.clipped_to(side.inquiry.recording.span());
  std::vector<WallInterval> pieces{span};
  if (side.except.overlaps(span)) pieces = {{span.start, side.except.start}, {side.except.end, span.end}};
  std::erase_if(pieces, std::mem_fn(&WallInterval::empty));
  Nanos total{};
  for (const WallInterval piece : pieces) total += piece.length();
  const auto cpus = std::ssize(side.query.cpus.empty() ? side.inquiry.recording.cpus() : side.query.cpus);
  const Nanos longest =
      side.query.wants_waits() ? total : kMostCpuTimeRead / kMostParts / std::max<int64_t>(1, cpus);
  std::vector<WallInterval> parts;
  for (const WallInterval piece : pieces) {
    const int64_t count = std::max<int64_t>(1, piece.length() / std::max(kShortestPart, total / kMostParts));
    for (int64_t part = 0; part < count; ++part) {
      const WallTime start = piece.start + piece.length() / count * part;
      parts.push_back({start, start + std::min(piece.length() / count, longest)});
    }
  }
  return parts;
}

/// The weights of one dictionary's entries, which get their labels only once.
class PartTally {
 public:
  PartTally(const Dictionary& dictionary, size_t parts) : dictionary_(dictionary), parts_(parts) {}

  void add(ThreadId thread, NodeId node, size_t part, double weight) {
    if (!is_root(node)) weights_of(functions_, index_of(dictionary_.function_id_at(node)))[part] += weight;
    if (index_of(thread) < dictionary_.threads.size()) weights_of(threads_, index_of(thread))[part] += weight;
  }

  void add_to(TimeParts& all) const {
    const auto merge = [this](const TimeParts::Weights& own, TimeParts::Weights& sum) {
      sum.resize(parts_);
      std::ranges::transform(sum, own, sum.begin(), std::plus());
    };
    for (const auto& [id, own] : functions_)
      merge(own, all.functions[function_label(dictionary_, dictionary_.functions[id]).text]);
    for (const auto& [id, own] : threads_) merge(own, all.threads[thread_label(dictionary_.threads[id])]);
  }

 private:
  using ById = absl::flat_hash_map<size_t, TimeParts::Weights>;

  TimeParts::Weights& weights_of(ById& entries, size_t id) const {
    return entries.try_emplace(id, parts_).first->second;
  }

  const Dictionary& dictionary_;
  size_t parts_;
  ById functions_, threads_;
};

NodeId leaf_of(const Dictionary& dictionary, StackId stack) {
  return index_of(stack) < dictionary.leaf.size() ? dictionary.leaf[index_of(stack)] : NodeId{};
}

void add_samples(const ComparedSide& side, std::span<const WallInterval> parts, TimeParts& all) {
  std::mutex mutex;
  side.inquiry.for_each_segment(side.query.span, [&](const Segment& segment) {
    const auto overlaps = [&](WallInterval part) { return part.overlaps(segment.span); };
    if (std::ranges::none_of(parts, overlaps)) return;
    const SampleFilter filter(side.inquiry, segment, side.query);
    if (filter.event() == nullptr) return;
    const auto dictionary =
        side.inquiry.dictionary(segment, side.query.span.end, side.query.shows_interpreter);
    PartTally tally(*dictionary, parts.size());
    for (size_t part = 0; part < parts.size(); ++part) {
      if (!overlaps(parts[part])) continue;
      const MonoInterval span = segment.clock.to_mono(parts[part]);
      segment.reader.read_samples(
          span, [&](CpuId cpu, EventId event) { return filter.wants_track(cpu, event); },
          [&](const Track& track) {
            for (const Sample& sample : track.samples) {
              if (filter.matches(sample) && span.contains(sample.time))
                tally.add(sample.thread, leaf_of(*dictionary, sample.stack), part,
                          static_cast<double>(sample.weight));
            }
          },
          side.inquiry.damage_sink(segment), side.inquiry.stop);
    }
    const std::scoped_lock lock(mutex);
    tally.add_to(all);
  });
}

/// As in a profile, a wait counts for the innermost function that is neither the kernel's nor the C
/// library's.
NodeId node_that_waits(const Dictionary& dictionary, StackId stack) {
  for (NodeId node = leaf_of(dictionary, stack); !is_root(node); node = dictionary.parent[index_of(node)]) {
    if (is_programs_own(function_label(dictionary, dictionary.function_at(node)))) return node;
  }
  return leaf_of(dictionary, stack);
}

void add_waits(const ComparedSide& side, std::span<const WallInterval> parts, TimeParts& all) {
  walk_waits(side.inquiry, side.query, side.except, [&](std::span<const WaitPart> waits, WallInterval time) {
    std::map<const WaitOrigin*, PartTally> tallies;
    absl::flat_hash_map<std::pair<const WaitOrigin*, StackId>, NodeId> nodes;
    for (const WaitPart& one : waits) {
      const SeenWait& wait = *one.wait;
      const Dictionary& dictionary = *wait.origin->dictionary;
      PartTally& tally = tallies.try_emplace(wait.origin, dictionary, parts.size()).first->second;
      const auto [node, added] = nodes.try_emplace({wait.origin, wait.stored.waiter.stack});
      if (added) node->second = node_that_waits(dictionary, wait.stored.waiter.stack);
      for (size_t part = 0; part < parts.size(); ++part) {
        if (const Nanos weight = wait.weight_in(parts[part].clipped_to(time)); weight > 0ns)
          tally.add(wait.stored.waiter.thread, node->second, part, static_cast<double>(weight.count()));
      }
    }
    for (const auto& [origin, tally] : tallies) tally.add_to(all);
  });
}

}  // namespace

TimeParts cut_into_parts(const ComparedSide& side) {
  TimeParts all;
  if (!side.inquiry.recording.has_times()) return all;
  const std::vector<WallInterval> parts = parts_of(side);
  if (side.query.wants_samples()) add_samples(side, parts, all);
  if (side.query.wants_waits()) add_waits(side, parts, all);
  for (const WallInterval part : parts) {
    ComparedSide own{side.inquiry, side.query};
    own.query.span = part;
    all.seconds.push_back(to_seconds(sampled_time(own)));
  }
  return all;
}

}  // namespace corescope
