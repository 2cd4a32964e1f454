#include "fleet/digests/rollup.h"

#include <absl/container/flat_hash_set.h>

#include <map>
#include <random>

#include "analysis/query/sample_filter.h"
#include "analysis/waits/wait_walk.h"
#include "formats/model/stack_key.h"

namespace corescope {
namespace {

/// The weight from which stacks are kept as they are, so that they and the runs of the others make `most`.
uint64_t least_exact_weight(const std::vector<RolledStack>& stacks, size_t most) {
  std::vector<uint64_t> weights;
  uint64_t rest = 0;
  for (const RolledStack& stack : stacks) rest += weights.emplace_back(stack.value.weight);
  std::ranges::sort(weights, std::greater());
  size_t exact = 0;
  for (; exact + 1 < most && weights[exact] >= rest / (most - exact); ++exact) rest -= weights[exact];
  return (rest / (most - exact)) + 1;
}

/// Gives keys to the threads and stacks of some dictionaries, and keeps what the keys stand for.
class RollupMaker {
 public:
  explicit RollupMaker(Digest& digest) : digest_(digest) {
    for (const Actor& actor : digest.actors) actors_.insert(actor.actor);
  }

  void add(const std::shared_ptr<const Dictionary>& dictionary, ThreadStack task, FlameValue value) {
    if (last_ == nullptr || last_->first != dictionary) last_ = &*sums_.try_emplace(dictionary).first;
    last_->second[{task.thread, task.stack}] += value;
  }

  /// Returns the time that was thinned.
  Nanos move_into(Rollup& rollup) {
    std::vector<RolledStack> stacks;
    for (const auto& [dictionary, sums] : sums_) name_stacks(*dictionary, sums, stacks);
    sums_.clear();
    last_ = nullptr;
    const uint64_t thinned = thin_out(stacks, kMostRolledStacks, digest_.id);
    for (RolledStack& stack : stacks) {
      for (const uint64_t name : stack.frames) {
        if (!digest_.names.names.contains(name)) digest_.names.names[name] = all_.name(name);
      }
      rollup.stack.push_back(digest_.names.add_stack(std::move(stack.frames)));
      rollup.actor.push_back(stack.actor);
      rollup.samples.push_back(static_cast<uint32_t>(std::min<uint64_t>(stack.value.samples, UINT32_MAX)));
      rollup.nanoseconds.push_back(stack.value.weight);
    }
    return Nanos(thinned);
  }

 private:
  using Sums = absl::flat_hash_map<std::pair<ThreadId, StackId>, FlameValue>;
  struct ThreadKeys {
    uint64_t actor = 0;
    uint64_t name = 0;
  };

  uint64_t note(const char* text) { return all_.add_name({text, "", FrameRole::note}); }

  ThreadKeys keys_of(const Dictionary& dictionary, ThreadId id) {
    const bool is_known = index_of(id) < dictionary.threads.size();
    Actor actor = Actor::of(is_known ? NamedThread::of(dictionary, id) : NamedThread());
    const ThreadKeys keys{
        actor.actor,
        is_known ? all_.add_name({thread_label(dictionary.threads[index_of(id)]), "", FrameRole::thread})
                 : note("[damaged]")};
    if (actors_.insert(actor.actor).second) digest_.actors.push_back(std::move(actor));
    return keys;
  }

  void name_stacks(const Dictionary& dictionary, const Sums& sums, std::vector<RolledStack>& stacks) {
    std::vector<uint64_t> of_function(dictionary.functions.size());
    absl::flat_hash_map<ThreadId, ThreadKeys> of_thread;
    std::vector<uint64_t> frames;
    for (const auto& [task, value] : sums) {
      const auto [thread, is_new] = of_thread.try_emplace(task.first);
      if (is_new) thread->second = keys_of(dictionary, task.first);
      frames.clear();
      const bool is_known = index_of(task.second) < dictionary.leaf.size();
      NodeId node = is_known ? dictionary.leaf[index_of(task.second)] : NodeId{};
      for (; !is_root(node); node = dictionary.parent[index_of(node)]) {
        uint64_t& name = of_function[index_of(dictionary.function_id_at(node))];
        if (name == 0) name = all_.add_name(function_label(dictionary, dictionary.function_at(node)));
        frames.push_back(name);
      }
      if (!is_known) frames.push_back(note("[damaged]"));
      if (is_truncated(id_at<StackEnd>(index_of(node)))) frames.push_back(note("[truncated]"));
      frames.push_back(thread->second.name);
      stacks.push_back({thread->second.actor, {frames.rbegin(), frames.rend()}, value});
    }
  }

  Digest& digest_;
  StackNames all_;
  absl::flat_hash_set<uint64_t> actors_;
  std::map<std::shared_ptr<const Dictionary>, Sums> sums_;
  decltype(sums_)::value_type* last_ = nullptr;
};

/// A pool's threads would each have an entry for every stack, so one of them stands for all of its names.
std::vector<ThreadId> namesakes_in(const Dictionary& dictionary) {
  absl::flat_hash_map<std::tuple<std::string, std::string, CgroupId>, ThreadId> firsts;
  std::vector<ThreadId> namesakes;
  namesakes.reserve(dictionary.threads.size());
  for (const Thread& thread : dictionary.threads) {
    namesakes.push_back(firsts
                            .try_emplace({thread_label(thread), thread.process, thread.cgroup},
                                         id_at<ThreadId>(namesakes.size()))
                            .first->second);
  }
  return namesakes;
}

void roll_samples(const Inquiry& inquiry, const Segment& segment, const Query& query, Nanos each,
                  RollupMaker& maker) {
  const SampleFilter filter(inquiry, segment, query);
  const auto dictionary = inquiry.dictionary(segment, segment.span.end, false);
  const std::vector<ThreadId> namesakes = namesakes_in(*dictionary);
  filter.read_tracks([&](const Track& track) {
    for (const Sample& sample : track.samples) {
      if (!is_busy(sample.kind)) continue;
      const uint64_t samples = filter.event()->samples_in(sample.weight);
      const size_t thread = index_of(sample.thread);
      maker.add(dictionary, {thread < namesakes.size() ? namesakes[thread] : sample.thread, sample.stack},
                {samples, each == 0ns ? sample.weight : samples * each.count()});
    }
  });
}

}  // namespace

uint64_t thin_out(std::vector<RolledStack>& stacks, size_t most, uint64_t seed) {
  // Any order of the names keeps a caller's stacks together, and bytes are the quickest to compare.
  const auto place = [](const RolledStack& stack) {
    return std::pair(stack.actor, std::string_view(reinterpret_cast<const char*>(stack.frames.data()),
                                                   stack.frames.size() * sizeof(uint64_t)));
  };
  std::ranges::sort(stacks, {}, place);
  std::vector<RolledStack> merged;
  for (RolledStack& stack : stacks) {
    if (merged.empty() || place(merged.back()) != place(stack)) {
      merged.push_back(std::move(stack));
    } else {
      merged.back().value += stack.value;
    }
  }
  stacks.clear();
  const uint64_t least = merged.size() > most ? least_exact_weight(merged, most) : 0;
  std::mt19937_64 random(seed);
  uint64_t thinned = 0;
  std::optional<size_t> run;
  bool is_alone = false;
  for (RolledStack& stack : merged) {
    const bool is_light = stack.value.weight < least;
    if (!is_light || !run || stacks[*run].actor != stack.actor || stacks[*run].value.weight >= least) {
      if (is_light) run = stacks.size();
      is_alone = is_alone || is_light;
      stacks.push_back(std::move(stack));
      continue;
    }
    RolledStack& drawn = stacks[*run];
    thinned += stack.value.weight + (std::exchange(is_alone, false) ? drawn.value.weight : 0);
    drawn.value += stack.value;
    if (random() % std::max<uint64_t>(1, drawn.value.weight) < stack.value.weight)
      drawn.frames = std::move(stack.frames);
  }
  return thinned;
}

std::optional<Nanos> time_of_sample(const EventInfo& event) {
  if (event.is_clock) return 0ns;
  return event.period > 0ns ? std::optional(event.period) : std::nullopt;
}

void add_rollups(const Inquiry& inquiry, const Segment& segment, Digest& digest) {
  if (segment.header().events.empty()) return;
  const EventInfo& event = segment.header().events.front();
  Query query{segment.span, event.name};
  RollupMaker maker(digest);
  if (const auto each = time_of_sample(event); each && digest.running.stack.empty()) {
    inquiry.read_segment(segment, [&] { roll_samples(inquiry, segment, query, *each, maker); });
    digest.thinned_running = maker.move_into(digest.running);
  }
  if (!segment.header().has_waits()) return;
  query.state = ThreadState::waiting;
  walk_waits(inquiry, query, {}, [&maker](std::span<const WaitPart> parts, WallInterval) {
    for (const auto& [wait, weight, is_first] : parts)
      maker.add(wait->origin->dictionary, wait->stored.waiter,
                {is_first ? 1U : 0U, static_cast<uint64_t>(weight.count())});
  });
  digest.thinned_waiting = maker.move_into(digest.waiting);
}

}  // namespace corescope
