#include "analysis/spikes/spike_store.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "formats/bytes/byte_writer.h"
#include "formats/bytes/hashing.h"
#include "formats/bytes/output_file.h"
#include "formats/segment/segment_name.h"

namespace corescope {
namespace {

/// Far more than a search of any segment finds. It bounds what a foreign file of that name can cost.
constexpr uint64_t kMostFileBytes = uint64_t{64} << 20;

/// A file that cannot be read whole differs from one that is short, or is not there.
uint64_t hash_of_file(const std::string& path, uint64_t hash) {
  const File file = File::open_regular(path);
  const bool is_whole =
      file && file.read_pieces([&hash](std::string_view piece) { hash = stable_hash(piece, hash); });
  return is_whole ? hash : stable_hash(errno_text(errno), hash);
}

bool can_write_beside(const Segment& segment) {
  return ::access(std::filesystem::path(segment.reader.path()).replace_filename(".").c_str(), W_OK) == 0;
}

std::vector<KeptSearch> searches_beside(const Segment& segment) {
  const File file = File::open_regular(segment.reader.path() + std::string(kSpikesExtension));
  if (!file || file.size() > kMostFileBytes) return {};
  return decode_searches(file.read_at(0, file.size()));
}

std::optional<KeptSearch> search_beside(const Segment& segment, uint64_t question) {
  std::vector<KeptSearch> searches = searches_beside(segment);
  const auto found = std::ranges::find(searches, question, &KeptSearch::question);
  return found == searches.end() ? std::nullopt : std::optional(std::move(*found));
}

}  // namespace

SpikeStore::Segments SpikeStore::segments_of(const SampledStretch& stretch) const {
  const Recording& recording = inquiry_.recording;
  // A short file that was given alone is searched at once, and its folder is not a recording's.
  const bool is_lone =
      recording.segments().front().reader.path() == recording.path() && recording.span().length() < 10min;
  if (recording.origin().kind != RecordingOrigin::Kind::stored || is_lone || query_.filters_samples() ||
      query_.shows_interpreter || !stretch.is_whole)
    return {};
  Segments segments;
  for (const Segment& segment : recording.segments()) {
    if (!segment.span.overlaps(stretch.span) || segment.header().events.empty()) continue;
    if (!segment.reader.sealed()) return {};
    segments.push_back(&segment);
  }
  return segments;
}

uint64_t SpikeStore::question_of(const SampledStretch& stretch, const Segments& segments) const {
  ByteWriter facts;
  facts.string(query_.event);
  facts.fixed(stretch.span);
  facts.fixed(stretch.period);
  facts.fixed(stretch.samples_idle);
  facts.varint(inquiry_.recording.cpus().size());
  for (const CpuId cpu : inquiry_.recording.cpus()) facts.fixed(cpu);
  facts.varint(segments.size());
  for (const Segment* segment : segments) facts.fixed(segment->clock.offset());
  // A later segment may tell of a gap in this time.
  for (const WallGap& gap : inquiry_.recording.known_gaps(stretch.span)) {
    facts.fixed(gap.cpu);
    facts.fixed(gap.reason);
    facts.fixed(gap.span);
  }
  return stable_hash(facts.view());
}

uint64_t SpikeStore::contents_of(const Segments& segments) {
  ByteWriter hashes;
  for (const Segment* segment : segments) {
    std::unique_lock lock(mutex_);
    if (!contents_.contains(segment)) {
      lock.unlock();
      const std::string& path = segment->reader.path();
      const uint64_t hash = hash_of_file(path + std::string(kLinesExtension), hash_of_file(path, 0));
      lock.lock();
      contents_[segment] = hash;
    }
    hashes.fixed(contents_[segment]);
  }
  return stable_hash(hashes.view());
}

void SpikeStore::keep(const Segment& segment, const KeptSearch& search) {
  const std::scoped_lock lock(mutex_);
  std::vector<KeptSearch> searches = searches_beside(segment);
  std::erase_if(searches, [&](const KeptSearch& old) {
    return old.event == search.event && old.start == search.start;
  });
  searches.push_back(search);
  try {
    write_beside(segment.reader.path(), kSpikesExtension, encode_searches(searches));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next search only takes as long as this one.
  }
}

std::vector<Spike> SpikeStore::kept_or_found(const SampledStretch& stretch,
                                             const std::function<std::vector<Spike>()>& scan) {
  const Segments segments = segments_of(stretch);
  if (segments.empty()) return scan();
  const Segment& first = *segments.front();
  ByteWriter stamps;
  for (const Segment* segment : segments) stamps.fixed(segment->stamp);
  KeptSearch search{query_.event, stretch.span.start, question_of(stretch, segments),
                    stable_hash(stamps.view())};

  std::optional<KeptSearch> kept = search_beside(first, search.question);
  if (kept && kept->stamps == search.stamps) return std::move(kept->spikes);
  if (!kept && !can_write_beside(first)) return scan();
  // Other stamps may only mean that the folder was copied. Hashing is some fifty times as quick as searching.
  search.contents = contents_of(segments);
  search.spikes = kept && kept->contents == search.contents ? std::move(kept->spikes) : scan();
  // Damage is to be found and told of each time, and the error may pass.
  const auto is_doubtful = [this](const Segment* segment) {
    return inquiry_.damage().has_any_in(*segment) || stamp_of(segment->reader.path()) != segment->stamp;
  };
  if (std::ranges::none_of(segments, is_doubtful)) keep(first, search);
  return std::move(search.spikes);
}

}  // namespace corescope
