#include "viewer/model/axis_views.h"

#include "viewer/model/selection_views.h"

namespace corescope {

AxisViews::AxisViews(const std::function<void()>& wake)
    : lanes(wake),
      seconds(wake),
      combined(wake),
      ticks(
          [](const Question& question, const std::stop_token& stop) {
            return read_ticks(*question.recording, question.query, TickChoice::all, stop);
          },
          wake),
      tracks(
          [](const TracksRequest& request, const std::stop_token& stop) {
            yield_to_clicks();
            return build_counter_tracks(*request.recording, request.kinds, request.span, request.step, stop);
          },
          wake),
      marks([](const RecordingPtr& recording,
               const std::stop_token& /*stop*/) { return marks_in(*recording, recording->span()); },
            wake),
      spikes(
          [](const Question& question, const std::stop_token& stop) {
            yield_to_clicks();
            return find_spikes(*question.recording, question.query, 0s, stop);
          },
          wake) {}

}  // namespace corescope
