#pragma once

#include "analysis/tables/topics.h"
#include "answers/answer.h"

namespace corescope {

struct TableRequest {
  Topic topic;
  /// A row for each such time, and for the whole selection if it is `kMaxTime`. With none, for each reading.
  std::optional<Nanos> step;
  std::optional<size_t> hottest;  ///< Only so many rows, by the topic's `heat`.
};

/// Hands over the table in at least one part, each with the answer's title. A filter that the topic cannot
/// apply is left out of that title, and a note says so.
Answer answer_table(const AnswerScope& scope, const TableRequest& request,
                    const std::function<void(const std::string& title, Table part)>& visit);

}  // namespace corescope
