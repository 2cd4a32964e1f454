#pragma once

#include "analysis/explain/findings.h"
#include "answers/selection/selection.h"

namespace corescope {

/// How much time on each side of its selection a question reads, on a host of so many CPUs.
using Reach = Nanos (*)(size_t cpus);
/// A spike is searched for in the minutes around it, and the checks of its cause look around that.
inline Nanos widest_reach(size_t /*cpus*/) { return 2 * kSpikeContext; }
inline Nanos reach_of_explain(size_t cpus) { return explained_context(cpus) + kSpikeContext; }

/// As `open_recording`, for a path and options from a command line. It warns of flags that change nothing.
/// Of a fleet, it opens the host that `text` names; from a database, only the selected time and `reach` on
/// each side of it.
Recording open_as_given(const std::string& path, const SelectionText& text, const ImportOptions& options,
                        const NoteSink& warn, Reach reach = widest_reach,
                        const Wording& words = shell_wording(), const std::stop_token& stop = {});

/// Whether the side before of a comparison must be opened on its own: a database gives only the time that is
/// asked for.
bool is_fetched_apart(const std::string& path, const SelectionText& base);

}  // namespace corescope
