#include "answers/selection/opening.h"

#include "analysis/sources/opening.h"

namespace corescope {

Recording open_as_given(const std::string& path, const ImportOptions& options, const NoteSink& warn) {
  Recording recording = open_recording({path}, options, warn);
  if (!recording.is_imported() && (!options.kallsyms.empty() || !options.symfs.empty() || options.start_time))
    warn("--kallsyms, --symfs and --start-time are for perf's files, and change nothing in segments");
  return recording;
}

}  // namespace corescope
