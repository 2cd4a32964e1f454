#include "fleet/stores/host_catalogue.h"

#include <unistd.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "analysis/import/import.h"
#include "analysis/sources/opening.h"
#include "fleet/digests/host_folder.h"
#include "formats/segment/segment_name.h"
#include "formats/text/printable.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

std::optional<HeatedSegment> kept_row(const SizedSegment& file, uint64_t horizon) try {
  const DigestReader reader = DigestReader::beside(file.path);
  HeatedSegment row = reader.segment();
  return is_current(row.version, reader.horizon(), file, horizon) ? std::optional(std::move(row))
                                                                  : std::nullopt;
} catch (const MalformedData&) {
  return std::nullopt;
}

void move_by(auto& timed, Nanos step) {
  timed.start += step;
  timed.end += step;
}

/// False if a sampled segment begins before the end of one that was written earlier.
bool are_in_turn(std::span<const HostCatalogue::Entry> entries) {
  std::map<uint64_t, WallInterval> spans;
  for (const HostCatalogue::Entry& entry : entries) {
    if (const auto sequence = sequence_in_name(base_name(entry.path)); sequence && entry.row.sampled > 0ns)
      spans[*sequence] = entry.row.span();
  }
  return std::ranges::adjacent_find(spans, [](const auto& earlier, const auto& later) {
           return later.second.start + 1ms < earlier.second.end;
         }) == spans.end();
}

/// The host gives the times before a step of its clock by the corrected clock, and so must its fleet.
void follow_clock_steps(const std::string& folder, std::span<HostCatalogue::Entry> entries) {
  if (are_in_turn(entries)) return;
  const Recording recording = open_part({.path = folder}, segments_in(folder), {});
  std::map<std::string_view, WallTime> starts;
  for (const Segment& segment : recording.segments()) starts[segment.reader.path()] = segment.span.start;
  for (HostCatalogue::Entry& entry : entries) {
    if (!starts.contains(entry.path)) continue;
    const Nanos step = starts[entry.path] - entry.row.start;
    entry.is_moved = step != 0ns;
    move_by(entry.row, step);
    for (Trouble& trouble : entry.row.troubles) move_by(trouble, step);
  }
}

}  // namespace

std::string HostCatalogue::Entry::remade() const {
  const std::string folder = std::filesystem::path(path).parent_path();
  std::vector<SizedSegment> files = sized_segments(folder);
  const auto first = static_cast<size_t>(std::ranges::find(files, path, &SizedSegment::path) - files.begin());
  std::string bytes;
  if (first != files.size()) {
    const HostFolder host(folder, std::move(files), first, HostFolder::Live::included, {});
    for (const HostFolder::Entry& entry : host.entries()) {
      if (entry.file.path != path) continue;
      host.visit_digests({&entry, 1}, [&bytes](const HostFolder::Entry&, const Digest& digest,
                                               const std::string&) { bytes = encode_digest(digest, 0); });
    }
  }
  if (bytes.empty()) throw Error("{} was deleted while it was being read; ask again", printable(path));
  return bytes;
}

std::vector<SpikeRow> HostCatalogue::Entry::spikes() const {
  return read([this](const DigestReader& reader) {
    std::vector<SpikeRow> rows = reader.spikes();
    const Nanos step = is_moved ? row.start - reader.segment().start : 0ns;
    for (SpikeRow& spike : rows) move_by(spike, step);
    return rows;
  });
}

void HostCatalogue::read_entries(const std::string& folder, const std::stop_token& stop) {
  const std::vector<SizedSegment> files = sized_segments(folder);
  if (files.empty() && ::access(folder.c_str(), R_OK | X_OK) != 0)
    throw Error("cannot read {}: {}; {}", printable(folder), errno_text(errno), kPrivateRecordingAdvice);
  const auto add = [this](HeatedSegment row, const SizedSegment& file, std::string unkept) {
    entries_.push_back({std::move(row), file.path, std::move(unkept), file.arrived});
  };
  const uint64_t horizon = horizon_of(files);
  absl::flat_hash_set<std::string_view> missing;
  size_t first = files.size();
  for (size_t place = 0; place < files.size(); ++place) {
    if (auto row = kept_row(files[place], horizon)) {
      add(std::move(*row), files[place], {});
    } else {
      missing.insert(files[place].path);
      first = std::min(first, place);
    }
  }
  if (missing.empty()) return;
  std::mutex mutex;
  const HostFolder host(folder, files, first, HostFolder::Live::included, [&](const Note& note) {
    const std::scoped_lock lock(mutex);
    if (row_.problem.empty()) row_.problem = note.text;
  });
  std::vector<HostFolder::Entry> wanted = host.entries();
  std::erase_if(wanted,
                [&missing](const HostFolder::Entry& entry) { return !missing.contains(entry.file.path); });
  host.visit_digests(
      wanted,
      [&add](const HostFolder::Entry& entry, Digest digest, std::string unkept) {
        add(std::move(static_cast<HeatedSegment&>(digest)), entry.file, std::move(unkept));
      },
      stop);
}

HostCatalogue::HostCatalogue(const std::string& host, const std::string& folder, const std::stop_token& stop)
    : row_{host} {
  std::vector<std::string> labels;
  const auto attempt = [this](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      if (row_.problem.empty()) row_.problem = error.what();
    }
  };
  attempt([&] { labels = labels_in_folder(folder); });
  attempt([&] { read_entries(folder, stop); });
  attempt([&] { follow_clock_steps(folder, entries_); });
  attempt([&] { row_.never_sent = count_never_sent(folder); });
  // Of a segment and its copy under another name, the longer counts.
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::tuple(entry.row.start, entry.row.id, ~entry.row.version);
  });
  const auto copies = std::ranges::unique(entries_, {}, [](const Entry& entry) { return entry.row.id; });
  entries_.erase(copies.begin(), copies.end());

  row_.labels = labels;
  for (Entry& entry : entries_) {
    SegmentRow& row = entry.row;
    row.host = host;
    add_labels(row.labels, labels);
    // A file cannot come before its samples were taken. One that comes late says nothing of the clock.
    row.clock_error = std::max(0ns, clock_error(row.end, entry.arrived));
    if (&entry == &entries_.front()) row_.first = row.start;
    row_.longest_segment = std::max(row_.longest_segment, row.span().length());
    if (row.end < row_.last) continue;
    row_.last = row.end;
    row_.labels = row.labels;
    row_.cpus = row.cpus;
    row_.clock_error = row.clock_error;
  }
}

}  // namespace corescope
