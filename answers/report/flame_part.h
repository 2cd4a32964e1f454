// The flame graphs of a report.
#pragma once

#include "answers/answer.h"
#include "formats/report/report.h"

namespace corescope {

/// What ran in the query's time and what waited, and the difference of each from `baseline` or else the
/// usual. It opens on the query's state. The graphs take about `bytes` together, and one that cannot be made
/// says why.
ReportMoment moment_with_graphs(const AnswerScope& scope, const Query& query,
                                const std::optional<Query>& baseline, size_t bytes);

/// The same for a spike, with the words for its row in the list.
ReportMoment moment_of_spike(const AnswerScope& scope, const Spike& spike, size_t bytes);

}  // namespace corescope
