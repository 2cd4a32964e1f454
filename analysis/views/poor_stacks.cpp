#include "analysis/views/poor_stacks.h"

#include <absl/container/flat_hash_map.h>

#include <map>
#include <mutex>

#include "analysis/counters/marks.h"
#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "formats/model/languages.h"
#include "formats/model/stack_problems.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

using FaultKind = StackFault::Kind;
using FaultKey = std::pair<FaultKind, std::string_view>;

bool is_clone(std::string_view function) {
  if (function.starts_with("__")) function.remove_prefix(2);
  return function == "clone" || function == "clone3";
}

/// Judges every stack of a dictionary in one pass over its tree.
class StackJudge {
 public:
  explicit StackJudge(const Dictionary& dictionary)
      : dictionary_(dictionary), paths_(dictionary.parent.size()) {
    for (size_t node = kRootNodes; node < paths_.size(); ++node) {
      const NodeId own = id_at<NodeId>(node);
      const NodeId parent = dictionary.parent[node];
      const Function& function = dictionary.function_at(own);
      const ModuleKind kind = dictionary.module_of(function).kind;
      Path& path = paths_[node] = is_root(parent) ? Path{own} : paths_[index_of(parent)];
      if (kind != ModuleKind::kernel) path.innermost_user = own;
      if (function.name.empty() && (kind == ModuleKind::jit || language_of(kind) != nullptr))
        path.nameless_generated = own;
    }
  }

  std::optional<FaultKey> cut_of(NodeId leaf) const {
    const NodeId outermost = paths_[index_of(leaf)].outermost;
    const auto end =
        id_at<StackEnd>(index_of(is_root(leaf) ? leaf : dictionary_.parent[index_of(outermost)]));
    if (!is_truncated(end)) return std::nullopt;
    if (end == StackEnd::copy_ended) {
      // A thread that was just born has no callers, and no page of stack to copy.
      if (!is_root(leaf) && is_clone(dictionary_.function_at(outermost).name)) return std::nullopt;
      return FaultKey(FaultKind::deeper_than_copy, "");
    }
    if (end == StackEnd::too_deep) return FaultKey(FaultKind::too_many_frames, "");
    if (end == StackEnd::shed) return FaultKey(FaultKind::shed, "");
    const Module* module = is_root(leaf) ? nullptr : &module_at(outermost);
    if (module == nullptr || module->kind == ModuleKind::kernel) return FaultKey(FaultKind::unread_file, "");
    if (module->kind == ModuleKind::unread) return FaultKey(FaultKind::unread_file, module->path);
    if (module->kind == ModuleKind::jit) return FaultKey(FaultKind::lost_in_generated_code, "");
    if (const Language* language = language_of(module->kind))
      return FaultKey(FaultKind::lost_in_language, language->title);
    return FaultKey(FaultKind::lost_in_file, module->path);
  }

  std::optional<FaultKey> namelessness_of(NodeId leaf) const {
    const Path& path = paths_[index_of(leaf)];
    if (!is_root(path.nameless_generated)) {
      const bool is_jit = module_at(path.nameless_generated).kind == ModuleKind::jit;
      return FaultKey(is_jit ? FaultKind::nameless_generated_code : FaultKind::code_gone, "");
    }
    if (is_root(path.innermost_user) || !dictionary_.function_at(path.innermost_user).name.empty())
      return std::nullopt;
    const Module& module = module_at(path.innermost_user);
    // Such as the vDSO, for which there is nothing to install.
    if (!module.path.starts_with('/')) return std::nullopt;
    return FaultKey(module.kind == ModuleKind::elf ? FaultKind::stripped_file : FaultKind::unread_file,
                    module.path);
  }

 private:
  /// Each is a root if the path has no such node.
  struct Path {
    NodeId outermost{};
    NodeId innermost_user{};
    NodeId nameless_generated{};
  };

  const Module& module_at(NodeId node) const { return dictionary_.module_of(dictionary_.function_at(node)); }

  const Dictionary& dictionary_;
  std::vector<Path> paths_;
};

struct ProcessSums {
  PoorProcess process;
  std::map<std::pair<FaultKind, std::string>, uint64_t> faults;
  std::map<Pid, uint64_t> faults_by_pid;
};
using SumsByName = std::map<std::string, ProcessSums>;
using StackCounts = absl::flat_hash_map<std::pair<ThreadId, StackId>, uint64_t>;

void add_counts(const Dictionary& dictionary, const StackCounts& counts, SumsByName& all) {
  const StackJudge judge(dictionary);
  std::vector<ProcessSums*> of_thread;
  of_thread.reserve(dictionary.threads.size());
  for (const Thread& thread : dictionary.threads)
    of_thread.push_back(&all[thread.process.empty() ? thread_label(thread) : printable(thread.process)]);
  for (const auto& [key, count] : counts) {
    if (index_of(key.first) >= of_thread.size() || index_of(key.second) >= dictionary.leaf.size()) continue;
    ProcessSums& sums = *of_thread[index_of(key.first)];
    const NodeId leaf = dictionary.leaf[index_of(key.second)];
    const auto cut = judge.cut_of(leaf);
    const auto nameless = judge.namelessness_of(leaf);
    sums.process.samples += count;
    if (cut) sums.process.cut += count;
    if (nameless) sums.process.nameless += count;
    for (const auto& fault : {cut, nameless != cut ? nameless : std::nullopt}) {
      if (!fault) continue;
      sums.faults[{fault->first, printable(fault->second)}] += count;
      sums.faults_by_pid[dictionary.threads[index_of(key.first)].pid] += count;
    }
  }
}

PoorProcess with_notable_faults(const std::string& name, ProcessSums sums) {
  // A few stacks of any program are cut, as when it is sampled while it starts.
  constexpr uint64_t kFewest = 3;
  constexpr size_t kMostFaults = 4;
  PoorProcess process = std::move(sums.process);
  process.name = name;
  for (const auto& [key, samples] : sums.faults) {
    if (key.first == FaultKind::no_language || (samples >= kFewest && samples * 100 >= process.samples))
      process.faults.push_back({key.first, key.second, samples});
  }
  std::ranges::stable_sort(process.faults, std::greater(), [](const StackFault& fault) {
    return std::pair(fault.kind == FaultKind::no_language, fault.samples);
  });
  process.faults.resize(std::min(process.faults.size(), kMostFaults));
  const auto worst =
      std::ranges::max_element(sums.faults_by_pid, {}, [](const auto& entry) { return entry.second; });
  if (worst != sums.faults_by_pid.end() && worst->first > 0) process.pid = worst->first;
  return process;
}

}  // namespace

PoorStacks find_poor_stacks(const Inquiry& inquiry) {
  // Every sample has to be read, and a week has billions.
  constexpr Nanos kLongestSpan = 5min;
  const Recording& recording = inquiry.recording;
  PoorStacks result{recording.span().clipped_to({recording.span().end - kLongestSpan, recording.span().end}),
                    recording.latest_header().fact("bpf") == "on"};
  if (recording.events().empty()) return result;
  const Query query{result.span, recording.events().front().name};
  SumsByName all;
  std::mutex mutex;
  WallTime first_start = result.span.start;
  inquiry.for_each_segment(query.span, [&](const Segment& segment) {
    const SampleFilter filter(inquiry, segment, query);
    StackCounts counts;
    filter.read_tracks([&](const Track& track) {
      for (const Sample& sample : track.samples) {
        if (filter.in_span(sample) && filter.matches(sample))
          counts[{sample.thread, sample.stack}] += filter.event()->samples_in(sample.weight);
      }
    });
    const auto dictionary = inquiry.dictionary(segment, query.span.end, /*shows_interpreter=*/false);
    const std::scoped_lock lock(mutex);
    add_counts(*dictionary, counts, all);
    first_start = std::min(first_start, segment.span.start);
  });
  // The recorder says each thing once in a segment.
  for (const WallMark& mark : marks_in(inquiry, {first_start, result.span.end})) {
    if (const auto problem = stack_problem_in(mark.source, mark.text))
      all[printable(problem->process)].faults[{FaultKind::no_language, printable(problem->reason)}];
  }
  for (auto& [name, sums] : all) {
    if (PoorProcess process = with_notable_faults(name, std::move(sums)); !process.faults.empty())
      result.processes.push_back(std::move(process));
  }
  std::ranges::stable_sort(result.processes, std::greater(), [](const PoorProcess& process) {
    return process.faults.front().kind == FaultKind::no_language ? process.samples
                                                                 : process.cut + process.nameless;
  });
  return result;
}

}  // namespace corescope
