#include "formats/model/name_copier.h"

namespace corescope {

ThreadStack NameCopier::copy(ThreadStack task) {
  const auto [thread, is_new_thread] = threads_.try_emplace(task.thread);
  if (is_new_thread) thread->second = copy_thread(index_of(task.thread));
  const auto [stack, is_new_stack] = stacks_.try_emplace(task.stack);
  if (is_new_stack) stack->second = copy_stack(index_of(task.stack));
  return {thread->second, stack->second};
}

ThreadWait NameCopier::copy(ThreadWait wait) {
  wait.waiter = copy(wait.waiter);
  if (wait.waker) wait.waker = copy(*wait.waker);
  return wait;
}

ThreadId NameCopier::copy_thread(size_t id) {
  Thread thread = id < source_.threads.size() ? source_.threads[id] : Thread{.comm = "[damaged]"};
  thread.cgroup = names_.intern_cgroup(source_.cgroups[index_of(thread.cgroup)]);
  return names_.intern_thread(thread);
}

StackId NameCopier::copy_stack(size_t id) {
  if (id >= source_.leaf.size()) return names_.intern_stack({}, StackEnd::bad_frame, hint_);
  std::vector<FrameId> frames;
  NodeId node = source_.leaf[id];
  for (; !is_root(node); node = source_.parent[index_of(node)]) {
    const auto [frame, added] = frames_.try_emplace(source_.frame[index_of(node)]);
    if (added) frame->second = copy_frame(frame->first);
    frames.push_back(frame->second);
  }
  return names_.intern_stack(frames, id_at<StackEnd>(index_of(node)), hint_);
}

FrameId NameCopier::copy_frame(FrameId id) {
  const Frame& frame = source_.frames[index_of(id)];
  const Function& function = source_.functions[index_of(frame.function)];
  const FrameId copied =
      names_.intern_frame(names_.intern_function(names_.intern_module(source_.module_of(function)),
                                                 function.start, function.name),
                          frame.address);
  if (lines_ == nullptr) return copied;
  const auto steps = source_lines_->frames.find(id);
  if (steps == source_lines_->frames.end()) return copied;
  std::vector<std::string>& files = lines_->files;
  for (InlineStep& step : lines_->frames[copied] = steps->second) {
    const std::string& file = source_lines_->files[step.place.file];
    step.place.file = static_cast<uint32_t>(std::ranges::find(files, file) - files.begin());
    if (step.place.file == files.size()) files.push_back(file);
  }
  return copied;
}

}  // namespace corescope
