#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace corescope {

/// Keys of stacks depend on these numbers, so a new role goes last.
enum class FrameRole : uint8_t {
  note,  ///< Not code: the root, "[truncated]" or "[damaged]".
  thread,
  user,
  kernel,
  jit,
  inlined,
  python,
  java,
  javascript,
};
inline constexpr size_t kFrameRoles = static_cast<size_t>(FrameRole::javascript) + 1;

struct FlameName {
  std::string text;    ///< Demangled and printable.
  std::string module;  ///< Printable; empty if there is none, or if several modules share the name.
  FrameRole role = FrameRole::note;
};

struct FlameValue {
  uint64_t samples = 0;
  uint64_t weight = 0;  ///< Shares and widths go by weight: samples differ in what they stand for.

  FlameValue& operator+=(const FlameValue& other) {
    samples += other.samples;
    weight += other.weight;
    return *this;
  }
};

struct FlameNode {
  uint32_t name = 0;
  uint32_t parent = 0;
  uint32_t depth = 0;
  uint32_t subtree_end = 0;  ///< The first node that is not this one or below it.
  uint64_t left = 0;         ///< The weight to the left of this node in the graph.
  FlameValue total;
  FlameValue self;
};

/// Merged stacks. Nodes are in pre-order with siblings by name, so every walk is a loop. Node 0 is the root.
struct FlameTree {
  std::vector<FlameName> names{{"all", "", FrameRole::note}};
  std::vector<FlameNode> nodes{{.subtree_end = 1}};
  bool weight_is_time = false;
  /// What `FlameValue::samples` counts: "sample", "wait" or "stack", which is either.
  std::string_view counted_noun = "sample";
  /// The samples whose stacks lack their middle, since there were too many frames.
  uint64_t shortened = 0;

  const FlameValue& total() const { return nodes.front().total; }
  const FlameName& name_of(size_t node) const { return names[nodes[node].name]; }

  /// Root first, without the root itself.
  std::vector<uint32_t> path_to(uint32_t node) const;
  /// Heaviest first.
  std::vector<uint32_t> children_of(uint32_t node) const;
  /// "40 samples, 404 ms".
  std::string describe(const FlameValue& value) const;
};

}  // namespace corescope
