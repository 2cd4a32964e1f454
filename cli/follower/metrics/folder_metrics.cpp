#include "cli/follower/metrics/folder_metrics.h"

#include <absl/container/flat_hash_set.h>

#include "formats/segment/segment_name.h"

namespace corescope {
namespace {

/// Empty if the file is there and cannot be read.
std::optional<size_t> lines_in(const std::string& path) {
  const File file = File::open_regular(path);
  if (!file) return errno == ENOENT ? std::optional<size_t>(0) : std::nullopt;
  size_t lines = 0;
  const bool is_read =
      file.read_pieces([&lines](std::string_view piece) { lines += std::ranges::count(piece, '\n'); });
  return is_read ? std::optional(lines) : std::nullopt;
}

}  // namespace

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
  if (const auto lines = lines_in(fmt::format("{}/{}", folder, kNeverSentFile)))
    out.counter("never_sent_segments", "Segments that were deleted before they were sent.")
        .add(static_cast<double>(*lines));
}

}  // namespace corescope
