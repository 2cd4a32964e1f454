#include "analysis/spikes/stretch_names.h"

#include "analysis/recording/labels.h"
#include "formats/model/languages.h"

namespace corescope {

const StretchNames::Part& StretchNames::part_of(const std::shared_ptr<const Dictionary>& dictionary) {
  const auto known = std::ranges::find(parts_, dictionary, &Part::dictionary);
  if (known != parts_.end()) return *known;
  parts_.push_back({dictionary, stacks_, number_functions(*dictionary), number_threads(*dictionary)});
  stacks_ += static_cast<uint32_t>(dictionary->leaf.size());
  return parts_.back();
}

const StretchNames::Part& StretchNames::part_with(uint32_t stack) const {
  return *std::prev(std::ranges::upper_bound(parts_, stack, {}, &Part::first_stack));
}

bool StretchNames::is_cut(uint32_t stack) const {
  if (stack == 0) return false;
  const Part& part = part_with(stack);
  NodeId node = part.dictionary->leaf[stack - part.first_stack];
  while (!is_root(node)) node = part.dictionary->parent[index_of(node)];
  return is_truncated(id_at<StackEnd>(index_of(node)));
}

const FlameName& StretchNames::label(uint32_t function) const {
  std::unique_ptr<FlameName>& label = labels_[function];
  if (!label) {
    const auto [dictionary, entry] = functions_[function];
    label = std::make_unique<FlameName>(function == 0 ? FlameName() : function_label(*dictionary, *entry));
  }
  return *label;
}

std::vector<FlameName> StretchNames::labels(uint32_t stack) const {
  if (stack == 0) return {};
  const Part& part = part_with(stack);
  return stack_labels(*part.dictionary, StackId{stack - part.first_stack});
}

std::vector<uint32_t> StretchNames::number_threads(const Dictionary& dictionary) {
  std::vector<uint32_t> numbers;
  for (const Thread& thread : dictionary.threads) {
    const auto [entry, added] =
        thread_numbers_.try_emplace({thread.pid, thread.tid, thread.comm}, threads_.size());
    // A later entry knows the cgroup if an earlier one did not.
    if (added || threads_[entry->second].cgroup.empty()) {
      threads_.resize(threads_.size() + (added ? 1 : 0));
      threads_[entry->second] = NamedThread::of(dictionary, id_at<ThreadId>(numbers.size()));
    }
    // So may a later segment know its names.
    if (NamedThread& known = threads_[entry->second];
        known.cgroup == dictionary.cgroups[index_of(thread.cgroup)])
      known.workload = std::max(known.workload, dictionary.workload_of(thread.cgroup));
    numbers.push_back(entry->second);
  }
  numbers.push_back(0);
  return numbers;
}

std::vector<uint32_t> StretchNames::number_functions(const Dictionary& dictionary) {
  std::vector<uint32_t> of_function;
  for (const Function& function : dictionary.functions) {
    const Module& module = dictionary.module_of(function);
    const bool goes_by_start = function.name.empty() || language_of(module.kind) != nullptr;
    const uint64_t key = absl::HashOf(function.name, goes_by_start ? function.start : 0, module.path);
    const auto [entry, added] = function_numbers_.try_emplace(key, functions_.size());
    if (added) functions_.emplace_back(&dictionary, &function);
    of_function.push_back(entry->second);
  }
  std::vector<uint32_t> of_frame(dictionary.frames.size());
  std::ranges::transform(dictionary.frames, of_frame.begin(),
                         [&](const Frame& frame) { return of_function[index_of(frame.function)]; });
  std::vector<uint32_t> of_node(dictionary.frame.size());
  for (size_t node = kRootNodes; node < of_node.size(); ++node)
    of_node[node] = of_frame[index_of(dictionary.frame[node])];
  return of_node;
}

}  // namespace corescope
