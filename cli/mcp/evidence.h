#pragma once

#include <mutex>

#include "analysis/recording/recording.h"
#include "answers/selection/selection.h"
#include "formats/text/warning_log.h"
#include "recorder/record.h"

namespace corescope {

inline constexpr int64_t kLongestCaptureSeconds = 10;

/// What the tools answer from: the recording that the server was given, as it is now, or else a few seconds
/// that are sampled for the call. Any thread may use it.
class Evidence {
 public:
  /// Throws if `path` cannot be opened.
  Evidence(const std::optional<std::string>& path, const ImportOptions& options, SelectionText given = {});

  bool has_recording() const { return is_given_; }
  /// Not of a fleet, which each call opens for itself.
  std::shared_ptr<const Recording> recording();
  /// Empty unless it was given one.
  const std::string& fleet() const { return fleet_; }
  /// A call's selection, with the hosts, labels and credentials of the command line where it has none.
  SelectionText with_given(const SelectionText& selection) const { return overlaid(given_, selection); }
  /// Prints each note once, for whoever runs the server.
  NoteSink log();

  /// Into memory. Throws while another call is sampling. The recorder's warnings go into `notes`.
  std::shared_ptr<const Recording> capture(const RecordOptions& options, std::vector<std::string>& notes,
                                           const std::stop_token& stop);

 private:
  bool is_given_;
  SelectionText given_;
  std::string fleet_;
  WarningLog warnings_;
  std::mutex recording_mutex_;
  std::shared_ptr<const Recording> recording_;
  std::mutex capturing_;
};

}  // namespace corescope
