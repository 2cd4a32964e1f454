#include "analysis/views/stack_merger.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "analysis/recording/labels.h"

namespace corescope {
namespace {

/// The place of each name among all, by its text and its role.
std::vector<uint32_t> ranks_of(const std::vector<FlameName>& names) {
  std::vector<uint32_t> by_name(names.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  std::ranges::sort(by_name, {},
                    [&names](uint32_t name) { return std::tie(names[name].text, names[name].role); });
  std::vector<uint32_t> ranks(names.size());
  for (uint32_t place = 0; place < by_name.size(); ++place) ranks[by_name[place]] = place;
  return ranks;
}

}  // namespace

uint32_t StackMerger::name_id(FlameName name) {
  const auto [entry, added] =
      name_ids_.try_emplace({name.text, name.role}, static_cast<uint32_t>(names_.size()));
  if (added) {
    names_.push_back(std::move(name));
  } else if (names_[entry->second].module != name.module) {
    names_[entry->second].module.clear();
  }
  return entry->second;
}

uint32_t StackMerger::self_of(uint32_t node) {
  const auto [entry, added] = self_by_node_.try_emplace(node, static_cast<uint32_t>(selves_.size()));
  if (added) selves_.emplace_back(node, FlameValue{});
  return entry->second;
}

uint32_t StackMerger::place(uint32_t thread_node, StackId stack, Placing& placing) {
  auto& [dictionary, function_names, placed, unplaced] = placing;
  if (index_of(stack) >= dictionary.leaf.size()) return child(thread_node, note("[damaged]"));
  NodeId source = dictionary.leaf[index_of(stack)];
  for (; !is_root(source) && placed[index_of(source)].under_thread != thread_node;
       source = dictionary.parent[index_of(source)]) {
    unplaced.push_back(source);
  }
  uint32_t node = is_root(source) ? thread_node : placed[index_of(source)].node;
  if (is_root(source) && is_truncated(id_at<StackEnd>(index_of(source))))
    node = child(node, note("[truncated]"));
  for (; !unplaced.empty(); unplaced.pop_back()) {
    uint32_t& name = function_names[index_of(dictionary.function_id_at(unplaced.back()))];
    if (name == 0) name = name_id(function_label(dictionary, dictionary.function_at(unplaced.back())));
    node = child(node, name);
    placed[index_of(unplaced.back())] = {thread_node, node};
  }
  return node;
}

void StackMerger::add(const Dictionary& dictionary, std::span<const StackTally> tallies) {
  std::vector<uint32_t> thread_nodes(dictionary.threads.size());
  std::vector<std::pair<uint32_t, const StackTally*>> unknown;
  for (size_t next = 0; next < tallies.size(); ++next) {
    constexpr size_t kLookAhead = 8;
    const StackTally& later = tallies[std::min(next + kLookAhead, tallies.size() - 1)];
    if (index_of(later.thread) < thread_nodes.size())
      self_by_fingerprint_.prefetch({thread_nodes[index_of(later.thread)], later.fingerprint});
    const StackTally& tally = tallies[next];
    const size_t thread = index_of(tally.thread);
    if (thread < thread_nodes.size() && thread_nodes[thread] == 0)
      thread_nodes[thread] =
          child(0, name_id({thread_label(dictionary.threads[thread]), "", FrameRole::thread}));
    const uint32_t thread_node =
        thread < thread_nodes.size() ? thread_nodes[thread] : child(0, note("[damaged]"));
    if (const auto known = self_by_fingerprint_.find({thread_node, tally.fingerprint});
        known != self_by_fingerprint_.end()) {
      selves_[known->second].second += tally.value;
    } else {
      unknown.emplace_back(thread_node, &tally);
    }
  }
  if (unknown.empty()) return;

  // With one thread name after the other, each walk can stop at the first node that an earlier one placed.
  std::ranges::sort(unknown, {},
                    [](const auto& entry) { return std::pair(entry.first, entry.second->stack); });
  Placing placing{dictionary, std::vector<uint32_t>(dictionary.functions.size()),
                  std::vector<Placed>(dictionary.parent.size())};
  for (const auto& [thread_node, tally] : unknown) {
    const uint32_t self = self_of(place(thread_node, tally->stack, placing));
    selves_[self].second += tally->value;
    if (tally->fingerprint != 0) self_by_fingerprint_[{thread_node, tally->fingerprint}] = self;
  }
}

void StackMerger::add(const Dictionary& dictionary, std::span<const WaitTally> tallies) {
  Placing placing{dictionary, std::vector<uint32_t>(dictionary.functions.size()),
                  std::vector<Placed>(dictionary.parent.size())};
  for (const auto& [waiter, ending, waker, value] : tallies) {
    const size_t thread = index_of(waiter.thread);
    const uint32_t name = thread < dictionary.threads.size()
                              ? name_id({thread_label(dictionary.threads[thread]), "", FrameRole::thread})
                              : note("[damaged]");
    uint32_t node = place(child(0, name), waiter.stack, placing);
    if (!ending.empty()) node = child(node, note(ending.c_str()));
    add_self(waker ? place(node, *waker, placing) : node, value);
  }
}

std::vector<StackLink> StackMerger::cut_into_links() const {
  // A bit for each node that ends a link. The bits before a node then count the links before its own.
  constexpr uint32_t kBits = 64;
  std::vector<uint64_t> ends((paths_.frames().size() / kBits) + 1);
  const auto end_at = [&ends](size_t node) { ends[node / kBits] |= uint64_t{1} << (node % kBits); };
  end_at(0);
  end_at(paths_.frames().size() - 1);
  for (const auto [node, parent] : paths_.forks()) {
    end_at(parent);
    end_at(node - 1);
  }
  for (const auto& [node, value] : selves_) end_at(node);
  std::vector<uint32_t> lasts;
  std::vector<uint32_t> links_before(ends.size());
  for (uint32_t word = 0; word < ends.size(); ++word) {
    links_before[word] = static_cast<uint32_t>(lasts.size());
    for (uint64_t bits = ends[word]; bits != 0; bits &= bits - 1)
      lasts.push_back((word * kBits) + std::countr_zero(bits));
  }
  const auto link_of = [&](uint32_t node) {
    return links_before[node / kBits] +
           std::popcount(ends[node / kBits] & ((uint64_t{1} << (node % kBits)) - 1));
  };
  std::vector<StackLink> links(lasts.size());
  for (uint32_t link = 1; link < links.size(); ++link)
    links[link] = {lasts[link - 1] + 1, lasts[link] - lasts[link - 1], link - 1};
  for (const auto [node, parent] : paths_.forks()) links[link_of(node)].parent = link_of(parent);
  for (const auto& [node, value] : selves_) links[link_of(node)].self = value;
  return links;
}

StackTree StackMerger::tree() const {
  std::vector<StackLink> links = cut_into_links();
  // Sums run backwards, and places forwards. Until a link has its place, `subtree_end` holds its subtree's
  // size.
  for (size_t link = links.size(); link-- > 0;) {
    links[link].total += links[link].self;
    ++links[link].subtree_end;
    if (link == 0) break;
    links[links[link].parent].total += links[link].total;
    links[links[link].parent].subtree_end += links[link].subtree_end;
  }
  const std::vector<uint32_t> ranks = ranks_of(names_);
  std::vector<std::tuple<uint32_t, uint32_t, uint32_t>> siblings;
  siblings.reserve(links.size());
  for (uint32_t link = 1; link < links.size(); ++link)
    siblings.emplace_back(links[link].parent, ranks[paths_.frames()[links[link].first]], link);
  std::ranges::sort(siblings);

  StackTree tree{names_, paths_.frames(), std::vector<StackLink>(links.size())};
  tree.links[0] = links[0];
  std::vector<uint32_t> places(links.size());
  std::vector<uint32_t> next_place(links.size(), 1);
  for (const auto& [parent, rank, link] : siblings) {
    const uint32_t place = places[link] =
        std::exchange(next_place[parent], next_place[parent] + links[link].subtree_end);
    next_place[link] = place + 1;
    StackLink& placed = tree.links[place] = links[link];
    placed.parent = places[parent];
    placed.depth = tree.links[placed.parent].depth + tree.links[placed.parent].length;
    placed.subtree_end += place;
  }
  return tree;
}

}  // namespace corescope
