#pragma once

#include <stop_token>

#include "analysis/query/query.h"
#include "analysis/reading/inquiry.h"
#include "analysis/recording/named_thread.h"
#include "analysis/views/caveats.h"
#include "analysis/views/folding.h"
#include "analysis/views/line_tally.h"

namespace corescope {

struct ThreadShare {
  Pid pid = -1;
  Pid tid = -1;
  std::string name;
  std::string cgroup;  ///< The path; empty if unknown.
  FlameValue value;
  std::string process;
  Workload workload;
  std::string host;  ///< Only in a fleet.

  NamedThread thread() const { return {pid, tid, name, process.empty() ? name : process, cgroup, workload}; }
};

struct FunctionShare {
  uint32_t name = 0;  ///< In the tree's names.
  /// A wait counts for the innermost function that is neither the kernel's nor the C library's.
  FlameValue self;
  FlameValue total;  ///< A recursive function counts once for each sample.
};

/// What ran in a selection, or waited there.
struct Profile {
  FlameTree tree;                        ///< For drawing, and so within `kMostFlameFrames`.
  StackTree stacks;                      ///< All of them, whole. A name has the same number in both.
  std::vector<FunctionShare> functions;  ///< By self weight, heaviest first.
  std::vector<ThreadShare> threads;      ///< Heaviest first.
  /// Those threads summed, each under its own name. What is unknown is left out.
  std::vector<ThreadShare> processes, cgroups;
  /// Every sample of the selected CPUs, time and event, whether it matches or not.
  std::array<uint64_t, kSampleKinds> all_by_kind{};
  /// Those of them that have the selected threads and stacks, whatever kinds are selected.
  std::array<uint64_t, kSampleKinds> kept_by_kind{};
  std::vector<LineShare> lines;  ///< Heaviest first. Native code has them only once it is symbolized.
  uint64_t truncated = 0;
  bool weights_differ = false;
  Caveats caveats;
};

/// Takes the wider frames of the segments that have been read, and their share of all that are to be.
using SketchSink = std::function<void(FlameTree, double)>;

/// Without the samples in `except`.
Profile build_profile(const Inquiry& inquiry, const Query& query, WallInterval except = {},
                      const SketchSink& sketch = {}, const Folding& folding = {});

/// All of a profile that its stacks alone tell.
Profile profile_of(StackTree stacks, ThreadState state, bool weight_is_time);

/// Fills in its processes and cgroups from its threads.
void sum_threads(Profile& profile);

/// Each line with the samples of what it calls too, the heaviest first. It reads the selection again.
std::vector<LineShare> lines_with_calls(const Inquiry& inquiry, const Query& query);

/// "shop.cpp:42".
std::string describe_line(const LineShare& line);
/// At most `count` of the lines of the function of that name.
std::vector<LineShare> hottest_lines(const Profile& profile, const std::string& function, size_t count);

}  // namespace corescope
