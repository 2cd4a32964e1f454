#include "analysis/views/flame_frames.h"

#include <algorithm>
#include <functional>

#include "analysis/views/stack_merger.h"

namespace corescope {
namespace {

/// The least weight at which the links that are at least so heavy have no more than `most_frames` together.
uint64_t least_weight_within(const StackTree& stacks, size_t most_frames) {
  if (stacks.frames.size() <= most_frames) return 0;
  std::vector<std::pair<uint64_t, uint32_t>> links;
  links.reserve(stacks.links.size());
  for (const StackLink& link : stacks.links) links.emplace_back(link.total.weight, link.length);
  std::ranges::sort(links, std::greater());
  size_t frames = 0;
  for (const auto& [weight, length] : links) {
    frames += length;
    if (frames > most_frames) return weight + 1;
  }
  return 0;
}

FlameTree frames_from(const StackTree& stacks, uint64_t least_weight) {
  // The number of frames before each link, which gives both its place and the end of its subtree.
  std::vector<uint32_t> before(stacks.links.size() + 1, 1);
  for (size_t link = 1; link < stacks.links.size(); ++link)
    before[link + 1] =
        before[link] + (stacks.links[link].total.weight >= least_weight ? stacks.links[link].length : 0);
  FlameTree tree{stacks.names, {}};
  tree.nodes.reserve(before.back());
  tree.nodes.push_back(
      {.subtree_end = before.back(), .total = stacks.links.front().total, .self = stacks.links.front().self});
  std::vector<uint64_t> filled(stacks.links.size());
  for (size_t place = 1; place < stacks.links.size(); ++place) {
    const StackLink& link = stacks.links[place];
    if (link.total.weight < least_weight) continue;
    const uint64_t left = filled[place] =
        std::exchange(filled[link.parent], filled[link.parent] + link.total.weight);
    uint32_t parent = before[link.parent + 1] - 1;
    uint32_t depth = link.depth;
    for (const uint32_t name : stacks.frames_of(link)) {
      tree.nodes.push_back({name, parent, ++depth, before[link.subtree_end], left, link.total});
      parent = static_cast<uint32_t>(tree.nodes.size() - 1);
    }
    tree.nodes.back().self = link.self;
  }
  return tree;
}

/// Half of the frames go to what is heaviest, and half to the innermost frames of the rest.
FlameTree shortened_frames(const StackTree& stacks, size_t most_frames) {
  constexpr size_t kMostInnermost = 32;
  const uint64_t least_weight = least_weight_within(stacks, most_frames / 2);
  const size_t innermost = std::clamp<size_t>(most_frames / 2 / stacks.links.size(), 1, kMostInnermost);
  StackMerger merger;
  for (const FlameName& name : std::span(stacks.names).subspan(1)) merger.name_id(name);
  const uint32_t left_out = merger.name_id({"[frames left out]", "", FrameRole::note});

  uint64_t shortened = 0;
  std::vector<uint32_t> path;
  // For each link, the last frame on the way to it that is kept: its node and its depth.
  std::vector<std::pair<uint32_t, size_t>> kept(stacks.links.size());
  for (size_t place = 1; place < stacks.links.size(); ++place) {
    const StackLink& link = stacks.links[place];
    path.resize(link.depth);
    std::ranges::copy(stacks.frames_of(link), std::back_inserter(path));
    auto& [node, depth] = kept[place] = kept[link.parent];
    for (const size_t end = link.total.weight >= least_weight ? path.size() : 1; depth < end; ++depth)
      node = merger.child(node, path[depth]);
    if (link.self.samples == 0) continue;
    const bool is_cut = path.size() - depth > innermost + 1;
    uint32_t leaf = is_cut ? merger.child(node, left_out) : node;
    for (const uint32_t name : std::span(path).subspan(is_cut ? path.size() - innermost : depth))
      leaf = merger.child(leaf, name);
    merger.add_self(leaf, link.self);
    shortened += is_cut ? link.self.samples : 0;
  }
  FlameTree tree = frames_from(merger.tree(), 0);
  tree.shortened = shortened;
  return tree;
}

}  // namespace

FlameTree flame_tree_of(const StackTree& stacks, size_t most_frames) {
  return stacks.frames.size() <= most_frames ? frames_from(stacks, 0) : shortened_frames(stacks, most_frames);
}

FlameTree wide_frames_of(const StackTree& stacks, double least_share) {
  const auto least =
      static_cast<uint64_t>(least_share * static_cast<double>(stacks.links.front().total.weight));
  return frames_from(stacks, std::max(least, least_weight_within(stacks, kMostFlameFrames)));
}

}  // namespace corescope
