#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "formats/model/dictionary.h"

namespace corescope {

/// The path of an earlier stack. Consecutive stacks of a CPU share most of their callers, and
/// comparing with the last one is much cheaper than searching the tree from its root.
struct StackHint {
  StackEnd end = StackEnd::complete;
  struct Step {
    FrameId frame{};
    NodeId node{};
    uint32_t hash = 0;  ///< Of the path up to here.
  };
  std::vector<Step> path;
};

/// Grows a `Dictionary`. Equal values get equal ids, except frames: see `add_frame`.
class DictionaryBuilder {
 public:
  ModuleId intern_module(const Module& module);
  FunctionId intern_function(ModuleId module, uint64_t start, std::string_view name);
  CgroupId intern_cgroup(std::string_view path);
  ThreadId intern_thread(const Thread& thread);

  /// Always adds: every caller has a cache by address already, and a second look-up would only cost.
  FrameId add_frame(FunctionId function, uint64_t address);

  /// For callers with no cache of their own.
  FrameId intern_frame(FunctionId function, uint64_t address);
  /// `hint` must be new, or last used with this builder.
  StackId intern_stack(std::span<const FrameId> leaf_first, StackEnd end, StackHint& hint);

  const Dictionary& dictionary() const { return dictionary_; }
  StackEnd end_of(StackId stack) const { return stack_ends_[index_of(stack)]; }

  /// A rough count of the bytes held, for deciding when to start afresh.
  size_t memory_estimate() const;

 private:
  /// Hashed by its whole path, which is known before any node on it is. A stack's look-ups can then all
  /// wait for memory at once.
  struct Branch {
    NodeId parent{};
    FrameId frame{};
    uint32_t path_hash = 0;

    bool operator==(const Branch&) const = default;
  };
  struct BranchHash {
    size_t operator()(const Branch& branch) const { return absl::HashOf(branch.path_hash); }
  };

  NodeId child(const Branch& branch);

  static constexpr StackId kNoStack{~0U};

  Dictionary dictionary_;
  std::vector<StackEnd> stack_ends_;
  std::vector<StackId> stack_at_node_ = std::vector<StackId>(kRootNodes, kNoStack);
  size_t text_bytes_ = 0;
  absl::flat_hash_map<std::tuple<ModuleKind, std::string, std::string>, ModuleId> modules_;
  absl::flat_hash_map<std::tuple<ModuleId, uint64_t, uint64_t>, FunctionId> functions_;
  absl::flat_hash_map<std::pair<FunctionId, uint64_t>, FrameId> frames_;
  absl::flat_hash_map<std::string, CgroupId> cgroups_{{"", CgroupId{0}}};
  absl::flat_hash_map<std::tuple<Pid, Pid, std::string, std::string, CgroupId>, ThreadId> threads_;
  /// Holds only children that do not directly follow their parent: about one per stack, not per frame.
  absl::flat_hash_map<Branch, NodeId, BranchHash> branches_;
};

}  // namespace corescope
