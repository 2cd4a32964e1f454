#include "cli/follower/metrics/folder_metrics.h"

#include <absl/container/flat_hash_set.h>

#include "fleet/digests/host_folder.h"
#include "formats/segment/segment_name.h"

namespace corescope {

void write_folder_metrics(const std::string& folder, std::span<const std::string> names,
                          std::span<const SegmentFile> files, MetricsText& out) {
  if (files.empty()) return;
  const absl::flat_hash_set<std::string> present(names.begin(), names.end());
  const auto count_with = [&present](std::span<const SegmentFile> some, std::string_view extension) {
    return static_cast<double>(std::ranges::count_if(
        some, [&](const SegmentFile& file) { return present.contains(file.name + std::string(extension)); }));
  };
  out.gauge("segments", "The segments in the folder.").add(static_cast<double>(files.size()));
  out.gauge("kept_segments", "Those that are marked to outlive the others.")
      .add(count_with(files, kKeepExtension));
  if (!present.contains(std::string(kShippingFile))) return;
  // The newest is being written.
  const std::span finished = files.first(files.size() - 1);
  out.gauge("unsent_segments", "Finished segments that the shipper has not sent.")
      .add(static_cast<double>(finished.size()) - count_with(finished, kSentExtension));
  try {
    const uint32_t never_sent = count_never_sent(folder);
    out.counter("never_sent_segments", "Segments that were deleted before they were sent.").add(never_sent);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a metric that is unknown is left out.
  }
}

}  // namespace corescope
