#include "viewer/model/selection_views.h"

#include <sys/resource.h>
#include <unistd.h>

#include "analysis/views/callers.h"

namespace corescope {
namespace {

Difference compute_difference(const DifferenceRequest& request, const std::stop_token& stop) {
  const ComparedSide after{*request.after.recording, request.after.query};
  return build_difference(request.before ? ComparedSide{*request.before->recording, request.before->query}
                                         : usual_side(after.recording, after.query),
                          after, stop);
}

Explanation compute_explanation(const Question& question, const std::stop_token& stop) {
  yield_to_clicks();
  return explain(*question.recording, question.query, stop);
}

}  // namespace

SelectionViews::SelectionViews(const std::function<void()>& wake)
    : profile(
          [this](const Question& question, const std::stop_token& stop) {
            return build_profile(
                *question.recording, question.query, stop, {},
                [&](FlameTree sketch, double part) { profile.offer(question, {std::move(sketch)}, part); });
          },
          wake),
      bottom_up([](const ProfilePtr& answer,
                   const std::stop_token& stop) { return corescope::bottom_up(answer->result.tree, stop); },
                wake),
      explanation(compute_explanation, wake),
      timeline(
          [](const Question& question, const std::stop_token& stop) {
            return read_stack_timeline(*question.recording, question.query, stop);
          },
          wake),
      difference(compute_difference, wake) {}

// On Linux a thread has a priority of its own, which those that it starts inherit.
void yield_to_clicks() { ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), 15); }

}  // namespace corescope
