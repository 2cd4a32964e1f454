#include "formats/report/report_graph.h"

#include <absl/container/flat_hash_map.h>

#include <queue>
#include <span>

#include "formats/text/printable.h"

namespace corescope {
namespace {

/// The numbers of a frame in the page's JSON, with their commas.
constexpr size_t kBytesOfFrame = 24;
constexpr size_t kBytesOfComparedFrame = 40;

/// In pre-order. A frame is never wider than its caller, so taking the widest first keeps the tree whole.
std::vector<uint32_t> nodes_within(const FlameTree& tree, size_t bytes, size_t bytes_of_frame) {
  std::vector<uint32_t> kept;
  std::vector<bool> is_named(tree.names.size());
  // Of equals, the one nearer the root comes first, so that one deep stack does not take all the room.
  std::priority_queue<std::tuple<uint64_t, int64_t, uint32_t>> next;
  next.emplace(0, 0, 0);
  for (size_t used = 0; !next.empty() && used < bytes;) {
    const uint32_t position = kept.emplace_back(std::get<2>(next.top()));
    next.pop();
    const FlameNode& node = tree.nodes[position];
    used += bytes_of_frame + (is_named[node.name] ? 0 : report_bytes_of(tree.names[node.name]));
    is_named[node.name] = true;
    for (uint32_t child = position + 1; child < node.subtree_end; child = tree.nodes[child].subtree_end)
      next.emplace(tree.nodes[child].total.weight, -int64_t{node.depth}, child);
  }
  std::ranges::sort(kept);
  return kept;
}

ReportGraph graph_of_nodes(const FlameTree& tree, std::span<const uint32_t> nodes) {
  ReportGraph graph{.frames_left_out = tree.nodes.size() - nodes.size(),
                    .weight_is_time = tree.weight_is_time,
                    .counted_noun = tree.counted_noun};
  absl::flat_hash_map<uint32_t, uint32_t> numbers;
  for (const uint32_t position : nodes) {
    const FlameNode& node = tree.nodes[position];
    const auto [entry, added] = numbers.try_emplace(node.name, graph.names.size());
    if (added) graph.names.push_back(tree.names[node.name]);
    graph.frames.push_back({entry->second, node.depth, node.total});
  }
  return graph;
}

}  // namespace

size_t report_bytes_of(const FlameName& name) {
  constexpr size_t kColourAndQuotes = 20;
  const std::string text =
      shortened(name.text, kLongestReportName) + shortened(name.module, kLongestReportName);
  // JSON inside HTML has two bytes for each of the first two, and six for the third.
  return kColourAndQuotes + text.size() + std::ranges::count(text, '"') + std::ranges::count(text, '\\') +
         (5 * std::ranges::count(text, '<'));
}

ReportGraph widest_frames(const FlameTree& tree, size_t bytes) {
  return graph_of_nodes(tree, nodes_within(tree, bytes, kBytesOfFrame));
}

ReportGraph widest_frames(const FlameDifference& difference, size_t bytes) {
  const std::vector<uint32_t> nodes = nodes_within(difference.tree, bytes, kBytesOfComparedFrame);
  ReportGraph graph = graph_of_nodes(difference.tree, nodes);
  graph.unit = difference.unit;
  for (size_t place = 0; place < nodes.size(); ++place)
    graph.frames[place].sides = difference.total[nodes[place]];
  return graph;
}

}  // namespace corescope
