#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/model/ids.h"
#include "formats/model/stored_enum.h"
#include "formats/model/time.h"

namespace corescope {

/// Why samples are there, but say less than they should.
enum class DegradationCause : uint8_t {
  frame_pointers = 0,  ///< To keep --max-overhead, user stacks were walked by frame pointers only.
  lower_rate = 1,      ///< To keep --max-overhead, fewer samples were taken.
  stacks_shed = 2,     ///< User stacks were given up: unwinding had fallen behind, or a CPU had stalled.
  late = 3,            ///< A file, or a process's part of /proc, did not answer before the deadline.
  memory = 4,  ///< Names, tables or mappings were given up, for --max-memory or in a flood of mappings.
  pid_namespace = 5,  ///< The task ran outside the recorder's pid namespace.
  other = 6,          ///< A cause that only a later release knows. Never written by a recorder.
};

struct DegradationCauseRow {
  DegradationCause value;
  std::string_view name;
};
inline constexpr auto kDegradationCauseTable = std::to_array<DegradationCauseRow>({
    {DegradationCause::frame_pointers, "frame_pointers"},
    {DegradationCause::lower_rate, "lower_rate"},
    {DegradationCause::stacks_shed, "stacks_shed"},
    {DegradationCause::late, "late"},
    {DegradationCause::memory, "memory"},
    {DegradationCause::pid_namespace, "pid_namespace"},
    {DegradationCause::other, "other"},
});
static_assert(is_indexed_by_value(kDegradationCauseTable));

inline constexpr auto kDegradationCauseNames = names_in(kDegradationCauseTable);

/// A time in which some samples of a CPU lack names or frames, by the recorder's own choice or limit.
struct Degradation {
  CpuId cpu{};
  DegradationCause cause = DegradationCause::other;
  MonoInterval span;
  uint64_t samples = 0;  ///< 0 if the number is unknown.
  bool operator==(const Degradation&) const = default;
};

/// Adds `entry`, extending a recent one of `list` that it follows closely.
void add_degradation(std::vector<Degradation>& list, const Degradation& entry);

}  // namespace corescope
