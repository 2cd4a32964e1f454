#include "formats/model/dictionary_builder.h"

#include <xxhash.h>

namespace corescope {

ModuleId DictionaryBuilder::intern_module(const Module& module) {
  const auto [entry, added] = modules_.try_emplace({module.kind, module.path, module.build_id},
                                                   id_at<ModuleId>(dictionary_.modules.size()));
  if (added) {
    dictionary_.modules.push_back(module);
    text_bytes_ += 2 * module.path.size();
  }
  return entry->second;
}

FunctionId DictionaryBuilder::intern_function(ModuleId module, uint64_t start, std::string_view name) {
  const auto next = id_at<FunctionId>(dictionary_.functions.size());
  // The key holds the name's hash, not a second copy. A collision moves on to the next hash value.
  for (uint64_t hash = XXH3_64bits(name.data(), name.size());; ++hash) {
    const auto [entry, added] = functions_.try_emplace({module, start, hash}, next);
    if (added) {
      dictionary_.functions.push_back({module, start, std::string(name)});
      text_bytes_ += name.size();
    }
    if (added || dictionary_.functions[index_of(entry->second)].name == name) return entry->second;
  }
}

CgroupId DictionaryBuilder::intern_cgroup(std::string_view path) {
  const auto [entry, added] =
      cgroups_.try_emplace(std::string(path), id_at<CgroupId>(dictionary_.cgroups.size()));
  if (added) {
    dictionary_.cgroups.emplace_back(path);
    text_bytes_ += 2 * path.size();
  }
  return entry->second;
}

ThreadId DictionaryBuilder::intern_thread(const Thread& thread) {
  const auto [entry, added] =
      threads_.try_emplace({thread.pid, thread.tid, thread.comm, thread.process, thread.cgroup},
                           id_at<ThreadId>(dictionary_.threads.size()));
  if (added) dictionary_.threads.push_back(thread);
  return entry->second;
}

FrameId DictionaryBuilder::add_frame(FunctionId function, uint64_t address) {
  dictionary_.frames.push_back({function, address});
  return id_at<FrameId>(dictionary_.frames.size() - 1);
}

FrameId DictionaryBuilder::intern_frame(FunctionId function, uint64_t address) {
  const auto [entry, added] = frames_.try_emplace({function, address});
  if (added) entry->second = add_frame(function, address);
  return entry->second;
}

NodeId DictionaryBuilder::child(const Branch& branch) {
  const auto [parent, frame, path_hash] = branch;
  const size_t count = dictionary_.parent.size();
  const size_t following = index_of(parent) + 1;
  if (is_root(parent) || following < count) {
    if (const auto known = branches_.find(branch); known != branches_.end()) return known->second;
    if (!is_root(parent) && dictionary_.frame[following] == frame &&
        dictionary_.parent[following] == parent) {
      return id_at<NodeId>(following);
    }
    branches_.emplace(branch, id_at<NodeId>(count));
  }
  dictionary_.parent.push_back(parent);
  dictionary_.frame.push_back(frame);
  stack_at_node_.push_back(kNoStack);
  return id_at<NodeId>(count);
}

StackId DictionaryBuilder::intern_stack(std::span<const FrameId> leaf_first, StackEnd end, StackHint& hint) {
  const size_t depth = leaf_first.size();
  const size_t comparable = hint.end == end ? std::min(depth, hint.path.size()) : 0;
  size_t shared = 0;
  while (shared < comparable && hint.path[shared].frame == leaf_first[depth - 1 - shared]) ++shared;
  hint.end = end;
  hint.path.resize(depth);

  StackHint::Step step =
      shared == 0 ? StackHint::Step{{}, id_at<NodeId>(index_of(end)), 0} : hint.path[shared - 1];
  for (size_t level = shared; level < depth; ++level) {
    step.frame = leaf_first[depth - 1 - level];
    step.hash = static_cast<uint32_t>(absl::HashOf(step.hash, step.frame));
    branches_.prefetch({.path_hash = step.hash});
    hint.path[level] = step;
  }
  NodeId node = step.node;
  for (StackHint::Step& next : std::span(hint.path).subspan(shared))
    next.node = node = child({node, next.frame, next.hash});

  StackId& stack = stack_at_node_[index_of(node)];
  if (stack == kNoStack) {
    stack = id_at<StackId>(dictionary_.leaf.size());
    dictionary_.leaf.push_back(node);
    stack_ends_.push_back(end);
  }
  return stack;
}

size_t DictionaryBuilder::memory_estimate() const {
  return text_bytes_ + (dictionary_.parent.size() * 12) + (dictionary_.leaf.size() * 34) +
         (dictionary_.frames.size() * 48) + (dictionary_.functions.size() * 112) +
         (dictionary_.threads.size() * 208) + (dictionary_.modules.size() * 192);
}

}  // namespace corescope
