#pragma once

#include <optional>
#include <string>

#include "formats/import/pprof_profile.h"
#include "formats/model/segment_header.h"

// profile.proto leaves the meaning of values and labels to its writers. These are their customs.

namespace corescope {

/// Which of a row's values tell where a CPU was. At least one of the two is there.
struct PprofColumns {
  std::optional<size_t> count;
  std::optional<size_t> weight;
  /// Turns the weight's unit into nanoseconds, for a clock.
  uint64_t scale = 1;
  /// What one sample weighs, after scaling; 0 if unknown.
  uint64_t period = 0;
  EventInfo event;
  /// The types of the other values, as a list; empty if there are none.
  std::string left_out;
};

/// Throws `MalformedData` if the profile is of something else, such as the heap or wall time.
PprofColumns choose_pprof_columns(const PprofProfile& profile);

struct PprofAmount {
  uint64_t samples = 0;
  uint64_t weight = 0;  ///< Of all of them together.
};

/// Throws `MalformedData` for a value that is negative or past `kMaxImportedAmount`.
PprofAmount amount_in(const PprofRow& row, const PprofColumns& columns);

/// What a row's labels say. Whatever they do not say is empty.
struct PprofOrigin {
  std::string_view thread;
  std::string_view cgroup;
  std::optional<uint32_t> cpu;
  std::optional<Pid> pid;
  std::optional<Pid> tid;
  /// On a clock that the label does not name.
  std::optional<Nanos> time;
};

PprofOrigin origin_of(const PprofRow& row, const PprofProfile& profile);

}  // namespace corescope
