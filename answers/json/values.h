// The parts that the JSON of several answers has.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "analysis/counters/marks.h"
#include "answers/answer.h"
#include "formats/text/table.h"

namespace corescope {

using Json = nlohmann::ordered_json;

/// ASCII only, so that no terminal acts on it. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value);
/// The same on one line, with no line end.
std::string json_line(const Json& value);

/// To the microsecond, which a double still holds.
double unix_seconds(WallTime time);

/// "start" and "end", which are null if the recording has no times.
Json span_json(WallInterval span, const Recording& recording);
/// The same of an answer, and "wall_clock".
Json times_json(const Answer& answer);
/// "has_loss" and "degraded", which every answer about a selection has.
Json caveats_json(const Caveats& caveats);
/// What an answer about waits has beside those.
Json wait_caveats_json(const WaitCaveats& caveats);
/// For an answer about many hosts, which does not know them.
void forget_wait_caveats(Json& object);
/// `row`, after the answer's host if it is of a fleet.
Json with_host(const Answer& answer, const Json& row);
/// Null for the unknown one.
Json cpu_json(CpuId cpu);
Json pid_json(Pid pid);
Json reason_json(std::optional<WaitReason> reason);
/// Null for an empty one.
Json text_or_null(const std::string& text);
/// "pod", "namespace", "container" and "unit", each null if unknown.
Json workload_json(const Workload& workload);
/// "cgroup" and "cgroup_label", and then those.
Json cgroup_json(const std::string& path, const Workload& workload);
/// The keys of all of them, in their order.
Json joined_objects(std::initializer_list<Json> objects);

/// An object for each row, under the columns' keys. Unknown is null.
Json rows_json(const Table& table);
Json marks_json(std::span<const WallMark> marks);

}  // namespace corescope
