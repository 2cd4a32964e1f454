#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>

#include "analysis/recording/named_thread.h"

namespace corescope {

/// Numbers the threads, stacks and functions of several segments alike, each from 1. Number 0 is unknown.
class StretchNames {
 public:
  /// The numbers of one dictionary's entries.
  struct Part {
    std::shared_ptr<const Dictionary> dictionary;
    uint32_t first_stack = 0;
    std::vector<uint32_t> functions;  ///< Of each node.
    std::vector<uint32_t> threads;    ///< With a 0 at the end, for the ids that damage has made unknown.

    uint32_t stack(StackId id) const {
      return index_of(id) < dictionary->leaf.size() ? first_stack + static_cast<uint32_t>(id) : 0;
    }
    uint32_t thread(ThreadId id) const { return threads[std::min(index_of(id), threads.size() - 1)]; }
  };

  /// Numbers its entries, if it is new. The result stays valid.
  const Part& part_of(const std::shared_ptr<const Dictionary>& dictionary);
  const std::deque<Part>& parts() const { return parts_; }

  size_t stacks() const { return stacks_; }
  size_t functions() const { return functions_.size(); }
  const std::vector<NamedThread>& threads() const { return threads_; }

  /// Calls `visit` with each function of the stack, from the innermost.
  template <class Visit>
  void walk(uint32_t stack, const Visit& visit) const {
    if (stack == 0) return;
    const Part& part = part_with(stack);
    const Dictionary& dictionary = *part.dictionary;
    for (NodeId node = dictionary.leaf[stack - part.first_stack]; !is_root(node);
         node = dictionary.parent[index_of(node)])
      visit(part.functions[index_of(node)]);
  }

  bool is_cut(uint32_t stack) const;
  uint32_t leaf_of(uint32_t stack) const {
    const Part& part = part_with(stack);
    return part.functions[index_of(part.dictionary->leaf[stack - part.first_stack])];
  }

  /// The result stays valid.
  const FlameName& label(uint32_t function) const;
  /// From the root, as every other answer gives them.
  std::vector<FlameName> labels(uint32_t stack) const;

 private:
  const Part& part_with(uint32_t stack) const;
  std::vector<uint32_t> number_threads(const Dictionary& dictionary);
  std::vector<uint32_t> number_functions(const Dictionary& dictionary);

  std::deque<Part> parts_;
  uint32_t stacks_ = 1;
  std::vector<std::pair<const Dictionary*, const Function*>> functions_{{}};
  absl::flat_hash_map<uint64_t, uint32_t> function_numbers_;
  mutable absl::flat_hash_map<uint32_t, std::unique_ptr<FlameName>> labels_;
  std::vector<NamedThread> threads_{NamedThread{}};
  absl::flat_hash_map<std::tuple<Pid, Pid, std::string>, uint32_t> thread_numbers_;
};

}  // namespace corescope
