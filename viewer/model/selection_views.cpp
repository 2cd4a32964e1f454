#include "viewer/model/selection_views.h"

#include <sys/resource.h>
#include <unistd.h>

namespace corescope {
namespace {

Difference compute_difference(const DifferenceRequest& request, const NoteSink& warn,
                              const std::stop_token& stop) {
  const Inquiry after(*request.after.recording, warn, stop);
  const Inquiry before(*request.before.value_or(request.after).recording, warn, stop);
  return build_difference(
      request.before ? ComparedSide{before, request.before->query} : usual_side(after, request.after.query),
      {after, request.after.query}, request.after.folding);
}

SourceListing compute_source(const FunctionRequest& request, const std::stop_token& stop) {
  const Recording& recording = *request.profile->request.recording;
  const Profile& profile = request.profile->result;
  const bool has_date = recording.has_times() && recording.has_wall_clock();
  return list_source(lines_with_calls(Inquiry(recording, {}, stop), request.profile->request.query),
                     profile.tree.names[request.name], request.source_folders,
                     has_date ? std::optional(recording.span().end) : std::nullopt);
}

}  // namespace

SelectionViews::SelectionViews(const NoteSink& warn, const std::function<void()>& wake)
    : profile(
          [this, warn](const Question& question, const std::stop_token& stop) {
            return build_profile(
                Inquiry(*question.recording, warn, stop), question.query, {},
                [&](FlameTree sketch, double part) { profile.offer(question, {std::move(sketch)}, part); },
                question.folding);
          },
          wake),
      bottom_up([](const ProfilePtr& answer,
                   const std::stop_token& stop) { return corescope::bottom_up(answer->result.tree, stop); },
                wake),
      explanation(
          [warn](const Question& question, const std::stop_token& stop) {
            yield_to_clicks();
            return explain(Inquiry(*question.recording, warn, stop), while_running(question.query));
          },
          wake),
      waits(
          [warn](const Question& question, const std::stop_token& stop) {
            yield_to_clicks();
            return list_waits(Inquiry(*question.recording, warn, stop), question.query,
                              {.groups = 4, .of_each_group = 1});
          },
          wake),
      all_threads(
          [warn](const Question& question, const std::stop_token& stop) {
            return build_profile(Inquiry(*question.recording, warn, stop), question.query);
          },
          wake),
      sandwich(
          [](const FunctionRequest& request, const std::stop_token& stop) {
            return sandwich_of(request.profile->result.tree, request.name, stop);
          },
          wake),
      source(compute_source, wake),
      difference([warn](const DifferenceRequest& request,
                        const std::stop_token& stop) { return compute_difference(request, warn, stop); },
                 wake) {}

// On Linux a thread has a priority of its own, which those that it starts inherit.
void yield_to_clicks() { ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), 15); }

}  // namespace corescope
