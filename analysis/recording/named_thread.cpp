#include "analysis/recording/named_thread.h"

#include "formats/text/printable.h"

namespace corescope {

NamedThread NamedThread::of(const Dictionary& dictionary, ThreadId id) {
  if (index_of(id) >= dictionary.threads.size()) return {-1, -1, "[damaged]", "[damaged]"};
  const Thread& thread = dictionary.threads[index_of(id)];
  const std::string comm = thread_label(thread);
  return {thread.pid,
          thread.tid,
          comm,
          thread.process.empty() ? comm : printable(thread.process),
          dictionary.cgroups[index_of(thread.cgroup)],
          dictionary.workload_of(thread.cgroup)};
}

}  // namespace corescope
