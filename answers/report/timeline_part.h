// The timeline of a report.
#pragma once

#include "answers/answer.h"
#include "formats/report/report_timeline.h"

namespace corescope {

/// The threads that matter in the query's time and a little around it, in as much detail as fits in `bytes`.
/// It is empty if there are neither threads nor counters.
std::optional<ReportTimeline> timeline_for_report(const AnswerScope& scope, const Query& query,
                                                  const std::optional<Cause>& cause, size_t bytes);

}  // namespace corescope
