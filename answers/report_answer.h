#pragma once

#include "analysis/export/export.h"
#include "answers/explain_answer.h"

namespace corescope {

struct ReportRequest {
  /// The side before of the selection's differences. With none, it is the usual.
  std::optional<Query> baseline;
  /// What opens the window on this view. If empty, it is made from the selection.
  std::string view_command;
  /// If set, it gives sentences about the other hosts, which go with the cause.
  std::function<std::vector<std::string>(const ExplainAnswer&)> of_fleet;
};

/// One HTML page. As `answer_explain` does, it goes to an extract's saved selection if `given` selects
/// nothing, and to the first incident if there is no time. It does not finish `out`.
Answer answer_report(const AnswerScope& given, const ReportRequest& request, OutputFile& out,
                     const WalkProgress& progress);

}  // namespace corescope
