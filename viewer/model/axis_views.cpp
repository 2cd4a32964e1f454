#include "viewer/model/axis_views.h"

#include "viewer/model/selection_views.h"

namespace corescope {

AxisViews::AxisViews(const NoteSink& warn, const std::function<void()>& wake)
    : lanes(warn, wake),
      seconds(warn, wake),
      combined(warn, wake),
      ticks(
          [warn](const Question& question, const std::stop_token& stop) {
            return read_ticks(Inquiry(*question.recording, warn, stop), question.query, TickChoice::all);
          },
          wake),
      tracks(
          [warn](const TracksRequest& request, const std::stop_token& stop) {
            yield_to_clicks();
            return build_counter_tracks(Inquiry(*request.recording, warn, stop), request.kinds, request.span,
                                        request.step);
          },
          wake),
      marks(
          [warn](const RecordingPtr& recording, const std::stop_token& stop) {
            return marks_in(Inquiry(*recording, warn, stop), recording->span());
          },
          wake),
      spikes(
          [warn](const Question& question, const std::stop_token& stop) {
            yield_to_clicks();
            return find_spikes(Inquiry(*question.recording, warn, stop), question.query, 0s);
          },
          wake) {}

}  // namespace corescope
