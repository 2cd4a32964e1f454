#include "fleet/digests/rollup.h"

#include <absl/container/flat_hash_set.h>

#include <random>

#include "analysis/query/sample_filter.h"
#include "analysis/waits/wait_walk.h"
#include "fleet/digests/flame_order.h"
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

  SumsByTask& sums_of(const std::shared_ptr<const Dictionary>& dictionary) {
    const auto part = std::ranges::find(parts_, dictionary, &Part::dictionary);
    return (part != parts_.end() ? *part : parts_.emplace_back(Part{dictionary})).sums;
  }

  /// Returns the time that was thinned.
  Nanos move_into(Rollup& rollup) {
    std::vector<RolledStack> stacks;
    std::vector<Source> sources;
    uint64_t first_place = 0;
    for (Part& part : parts_) {
      place_stacks(part, first_place, stacks, sources);
      first_place += part.dictionary->parent.size() + 1;
    }
    const uint64_t thinned = thin_out(stacks, kMostRolledStacks, digest_.id);
    for (const RolledStack& stack : stacks) {
      rollup.stack.push_back(digest_.names.add_stack(frames_of(sources[stack.source], stack.place[0])));
      rollup.actor.push_back(stack.actor);
      rollup.samples.push_back(static_cast<uint32_t>(std::min<uint64_t>(stack.value.samples, UINT32_MAX)));
      rollup.nanoseconds.push_back(stack.value.weight);
    }
    parts_.clear();
    return Nanos(thinned);
  }

 private:
  struct Part {
    std::shared_ptr<const Dictionary> dictionary;
    SumsByTask sums;
    std::vector<uint64_t> function_keys;
  };
  struct Source {
    const Part* part = nullptr;
    std::optional<NodeId> leaf;  ///< Empty if damage has made it unknown.
  };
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

  /// Only the few that thinning leaves get their frames.
  void place_stacks(Part& part, uint64_t first_place, std::vector<RolledStack>& stacks,
                    std::vector<Source>& sources) {
    const Dictionary& dictionary = *part.dictionary;
    for (const Function& function : dictionary.functions)
      part.function_keys.push_back(all_.add_name(function_label(dictionary, function)));
    const std::vector<uint32_t> places = places_in_flame_graph(dictionary, part.function_keys);
    absl::flat_hash_map<ThreadId, ThreadKeys> of_thread;
    stacks.reserve(stacks.size() + part.sums.size());
    for (const auto& [task, value] : part.sums) {
      const auto [thread, is_new] = of_thread.try_emplace(task.first);
      if (is_new) thread->second = keys_of(dictionary, task.first);
      Source source{&part};
      if (index_of(task.second) < dictionary.leaf.size())
        source.leaf = dictionary.leaf[index_of(task.second)];
      const uint64_t place = first_place + (source.leaf ? places[index_of(*source.leaf)] : places.size());
      stacks.push_back({thread->second.actor, {thread->second.name, place}, sources.size(), value});
      sources.push_back(source);
    }
  }

  std::vector<uint64_t> frames_of(const Source& source, uint64_t thread_name) {
    const Dictionary& dictionary = *source.part->dictionary;
    std::vector<uint64_t> frames;
    NodeId node = source.leaf.value_or(NodeId{});
    for (; !is_root(node); node = dictionary.parent[index_of(node)])
      frames.push_back(source.part->function_keys[index_of(dictionary.function_id_at(node))]);
    if (!source.leaf) frames.push_back(note("[damaged]"));
    if (is_truncated(id_at<StackEnd>(index_of(node)))) frames.push_back(note("[truncated]"));
    frames.push_back(thread_name);
    std::ranges::reverse(frames);
    for (const uint64_t name : frames) {
      if (!digest_.names.names.contains(name)) digest_.names.names[name] = all_.name(name);
    }
    return frames;
  }

  Digest& digest_;
  StackNames all_;
  absl::flat_hash_set<uint64_t> actors_;
  std::vector<Part> parts_;  ///< One, and for waits those of the next segments too.
};

void roll_samples(const Inquiry& inquiry, const Segment& segment, std::optional<SampleSums> sums,
                  RollupMaker& maker) {
  if (!sums) {
    const Query query{segment.span, segment.header().first_event()};
    sums.emplace(inquiry, segment);
    SampleFilter(inquiry, segment, query).read_tracks([&sums](const Track& track) { sums->add(track); });
  }
  maker.sums_of(inquiry.dictionary(segment, segment.span.end, false)) = std::move(*sums).take();
}

}  // namespace

uint64_t thin_out(std::vector<RolledStack>& stacks, size_t most, uint64_t seed) {
  const auto place = [](const RolledStack& stack) {
    return std::tuple(stack.actor, stack.place[0], stack.place[1]);
  };
  std::ranges::sort(stacks, {}, place);
  std::vector<RolledStack> merged;
  merged.reserve(stacks.size());
  for (const RolledStack& stack : stacks) {
    if (merged.empty() || place(merged.back()) != place(stack)) {
      merged.push_back(stack);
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
  for (const RolledStack& stack : merged) {
    const bool is_light = stack.value.weight < least;
    if (!is_light || !run || stacks[*run].actor != stack.actor || stacks[*run].value.weight >= least) {
      if (is_light) run = stacks.size();
      is_alone = is_alone || is_light;
      stacks.push_back(stack);
      continue;
    }
    RolledStack& drawn = stacks[*run];
    thinned += stack.value.weight + (std::exchange(is_alone, false) ? drawn.value.weight : 0);
    drawn.value += stack.value;
    if (random() % std::max<uint64_t>(1, drawn.value.weight) < stack.value.weight)
      std::tie(drawn.place, drawn.source) = std::pair(stack.place, stack.source);
  }
  return thinned;
}

void add_rollups(const Inquiry& inquiry, const Segment& segment, std::optional<SampleSums> sums,
                 Digest& digest) {
  if (segment.header().events.empty()) return;
  const EventInfo& event = segment.header().events.front();
  Query query{segment.span, event.name};
  RollupMaker maker(digest);
  if (time_of_sample(event) && digest.running.stack.empty()) {
    inquiry.read_segment(segment, [&] { roll_samples(inquiry, segment, std::move(sums), maker); });
    digest.thinned_running = maker.move_into(digest.running);
  }
  if (!segment.header().has_waits()) return;
  query.state = ThreadState::waiting;
  const WaitCaveats caveats =
      walk_waits(inquiry, query, {}, [&maker](std::span<const WaitPart> parts, WallInterval) {
        for (const auto& [wait, weight, is_first] : parts)
          maker.sums_of(wait->origin->dictionary)[{wait->stored.waiter.thread, wait->stored.waiter.stack}] +=
              FlameValue{is_first ? 1U : 0U, static_cast<uint64_t>(weight.count())};
      });
  if (caveats.has_loss())
    digest.troubles.push_back(
        {std::string(kLostWaitsCause), segment.span.start, segment.span.end, caveats.lost});
  digest.thinned_waiting = maker.move_into(digest.waiting);
}

}  // namespace corescope
