#include "cli/mcp/evidence.h"

#include "analysis/reading/inquiry.h"
#include "analysis/sources/opening.h"
#include "answers/fleet/fleet_scope.h"
#include "answers/selection/opening.h"
#include "answers/words/shell_wording.h"
#include "cli/own_sampling.h"
#include "formats/text/console.h"

namespace corescope {

Evidence::Evidence(const std::optional<std::string>& path, const ImportOptions& options, SelectionText given)
    : is_given_(path.has_value()), given_(std::move(given)) {
  if (path && is_fleet(*path)) {
    const FleetScope scope(*path, given_, shell_wording());
    scope.census_of(scope.query);
    fleet_ = *path;
  } else if (path) {
    recording_ = std::make_shared<Recording>(open_as_given(*path, given_, options, log()));
  }
}

std::shared_ptr<const Recording> Evidence::recording() {
  const std::scoped_lock lock(recording_mutex_);
  if (auto later = refreshed(*recording_, Changes::any, log())) recording_ = std::move(later);
  return recording_;
}

NoteSink Evidence::log() {
  return [this](const Note& note) {
    if (warnings_.add(note.text)) print_note(note);
  };
}

std::shared_ptr<const Recording> Evidence::capture(const RecordOptions& options,
                                                   std::vector<std::string>& notes,
                                                   const std::stop_token& stop) {
  const std::unique_lock turn(capturing_, std::try_to_lock);
  if (!turn)
    throw Error(
        "another call is sampling this host, and only one may at a time; call again in a few seconds");
  std::mutex mutex;
  const auto note = [&](const std::string& message) {
    const std::scoped_lock lock(mutex);
    notes.push_back(message);
  };
  auto captured = sample_into_memory(options, note, stop);
  if (stop.stop_requested()) throw Cancelled();
  if (!captured) throw Error("the sampling ended before it had anything; call again");
  return captured;
}

}  // namespace corescope
