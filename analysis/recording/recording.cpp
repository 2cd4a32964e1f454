#include "analysis/recording/recording.h"

#include <cerrno>
#include <filesystem>
#include <ranges>
#include <set>

#include "analysis/import/import.h"
#include "analysis/recording/degradations.h"
#include "analysis/recording/parallel.h"
#include "analysis/recording/recent_cache.h"
#include "analysis/recording/timeline.h"
#include "formats/segment/framing.h"
#include "formats/segment/segment_name.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "formats/text/time_style.h"

namespace corescope {
namespace {

constexpr std::string_view kWhatToGive =
    "give a folder that `corescope record` wrote, or one of its .cseg files";

/// The files that can be read where they are; none if `path` must be imported.
std::vector<std::string> segment_paths(const std::string& path) {
  if (path == "-") return {};
  const File file = File::open_regular(path);
  const bool is_segment =
      file && (path.ends_with(kSegmentExtension) || file.read_at(0, kSegmentMagic.size()) == kSegmentMagic);
  return is_segment ? std::vector{path} : segments_in(path);
}

}  // namespace

struct PartialDictionary {
  Dictionary dictionary;
  MonoTime until;
};

struct SizedSummary {
  Summary summary;
  uint64_t segment_size = 0;
};

/// Not by the `Segment`, so that they outlast a refresh. A descriptor's path may come again for another file.
using SegmentKey = std::pair<std::string, uint64_t>;
static SegmentKey key_of(const Segment& segment) {
  return {segment.reader.path(), segment.header().sequence};
}

struct SegmentCaches {
  RecentCache<SegmentKey, PartialDictionary> dictionaries{size_t{128} << 20};
  RecentCache<std::pair<SegmentKey, Nanos>, SizedSummary> summaries{size_t{96} << 20};
};

struct Recording::Shared {
  WarningSink warn;
  std::mutex mutex;
  std::set<std::string> warned;
  std::vector<WallGap> gaps;
  std::vector<std::pair<std::string, Damage>> found_while_opening;
  std::shared_ptr<SegmentCaches> caches = std::make_shared<SegmentCaches>();

  /// False if it has been said before.
  bool say(const std::string& message) {
    const std::scoped_lock lock(mutex);
    const bool is_new = warned.insert(message).second;
    if (is_new) warn(message);
    return is_new;
  }
};

void check_one_timeline(const SegmentHeader& one, const SegmentHeader& other) {
  if (one.has_times() != other.has_times())
    throw Error("files with times and files without cannot share a timeline; keep them apart");
  if (one.has_wall_clock != other.has_wall_clock) {
    throw Error(
        "files with a wall clock and files without cannot share a timeline; give --start-time, or keep them "
        "apart");
  }
}

Recording::Recording(const std::vector<std::string>& paths, const ImportOptions& options, WarningSink warn)
    : path_(paths.front()), shared_(std::make_unique<Shared>()) {
  shared_->warn = std::move(warn);
  std::vector<std::string> files = paths.size() == 1 ? segment_paths(path_) : std::vector<std::string>();
  if (files.empty()) {
    ImportedFiles made =
        import_files(paths, options, [this](const std::string& message) { shared_->say(message); });
    imported_ = std::move(made.segments);
    sources_ = std::move(made.sources);
    import_options_ = options;
    import_options_.progress = nullptr;
    for (const File& file : imported_) files.push_back(file.own_path());
  } else if (!options.kallsyms.empty() || !options.symfs.empty() || options.start_time) {
    shared_->say("--kallsyms, --symfs and --start-time are for perf's files, and change nothing in segments");
  }
  open_segments(files);
  survey_segments();
}

Recording::Recording(std::string path, size_t most_segments, WarningSink warn)
    : path_(std::move(path)), shared_(std::make_unique<Shared>()), most_segments_(most_segments) {
  shared_->warn = std::move(warn);
}

std::vector<std::string> Recording::current_files() const {
  std::vector<std::string> files = segment_paths(path_);
  if (files.size() > most_segments_)
    files.erase(files.begin(), files.end() - static_cast<ptrdiff_t>(most_segments_));
  return files;
}

std::shared_ptr<const Recording> Recording::newest_of(const std::string& path, size_t segments,
                                                      WarningSink warn) {
  const std::shared_ptr<Recording> recording(new Recording(path, segments, std::move(warn)));
  const std::vector<std::string> files = recording->current_files();
  if (files.empty()) throw Error("{} holds no segment; {}", path, kWhatToGive);
  recording->open_segments(files);
  recording->survey_segments();
  return recording;
}

std::shared_ptr<const Recording> Recording::of_files(std::string name,
                                                     std::vector<std::shared_ptr<const File>> files,
                                                     WarningSink warn, const Recording* earlier) {
  const std::shared_ptr<Recording> recording(new Recording(std::move(name), SIZE_MAX, std::move(warn)));
  std::vector<std::string> paths;
  std::ranges::transform(files, std::back_inserter(paths), &File::own_path);
  recording->held_ = std::move(files);
  // Dropped with the oldest segment, since such a recording is read for days and should stay small.
  if (earlier != nullptr && earlier->held_.front() == recording->held_.front())
    recording->shared_->caches = earlier->shared_->caches;
  recording->open_segments(paths, earlier);
  recording->survey_segments();
  return recording;
}

std::shared_ptr<const Recording> Recording::refreshed() const {
  const std::vector<std::string> files =
      is_imported() || !held_.empty() ? std::vector<std::string>() : current_files();
  const auto has_grown = [](const auto& file) {
    return File::open_regular(file.first).size() != file.second;
  };
  if (files.empty() || (files == files_ && std::ranges::none_of(unsealed_, has_grown))) return nullptr;
  const std::shared_ptr<Recording> later(new Recording(path_, most_segments_, shared_->warn));
  later->shared_->caches = shared_->caches;
  later->open_segments(files, this);
  later->keep_damage_of(*this);
  later->survey_segments();
  return later;
}

/// What is cached is not read again, and so its damage would not be found again.
void Recording::keep_damage_of(const Recording& earlier) {
  std::vector<WallInterval> read_again;
  const std::scoped_lock lock(earlier.shared_->mutex);
  shared_->warned.insert(earlier.shared_->warned.begin(), earlier.shared_->warned.end());
  for (const Segment& segment : earlier.segments_) {
    if (segment.reader.sealed()) continue;
    read_again.push_back({segment.span.start, segment.span.end + 1s});
    std::erase_if(shared_->warned, [&](const std::string& message) {
      return message.starts_with(printable(segment.reader.path()));
    });
  }
  std::ranges::copy_if(earlier.shared_->gaps, std::back_inserter(shared_->gaps), [&](const WallGap& gap) {
    return gap.reason == GapReason::damaged &&
           std::ranges::none_of(read_again, [&](WallInterval span) { return span.overlaps(gap.span); });
  });
}

void Recording::survey_segments() {
  place_segments();
  std::set<CpuId> cpus;
  span_ = segments_.front().span;
  for (const Segment& segment : segments_) {
    check_one_timeline(segment.header(), latest_header());
    if (const std::string host = segment.header().fact("hostname"), latest = latest_header().fact("hostname");
        !host.empty() && !latest.empty() && host != latest) {
      shared_->say(fmt::format("it mixes the hosts {} and {}, whose CPUs share lanes", host, latest));
    }
    span_ = span_.joined_with(segment.span);
    cpus.insert(segment.header().cpus.begin(), segment.header().cpus.end());
    for (const EventInfo& event : segment.header().events) {
      if (std::ranges::find(events_, event.name, &EventInfo::name) == events_.end()) events_.push_back(event);
    }
    for (const Gap& gap : segment.reader.gaps()) {
      shared_->gaps.push_back({gap.cpu, gap.reason, segment.clock.to_wall(gap.span), gap.samples});
    }
    for (const auto& [file, damage] : shared_->found_while_opening) {
      if (file == segment.reader.path()) damage_sink(segment)(damage);
    }
  }
  cpus_.assign(cpus.begin(), cpus.end());
  degradations_ = degradations_of(segments_, span_);
}

Recording::~Recording() = default;

void Recording::check_output(const std::string& path) const {
  const auto is_output = [&path](const std::string& input) {
    std::error_code ignored;
    return path != "-" && std::filesystem::equivalent(input, path, ignored);
  };
  if (std::ranges::any_of(sources_, is_output) || std::ranges::any_of(segments_, [&](const Segment& segment) {
        return is_output(segment.reader.path());
      })) {
    throw Error("{} is being read; write to another file", path);
  }
}

EventInfo Recording::event_named(const std::string& name) const {
  const auto found = std::ranges::find(events_, name, &EventInfo::name);
  return found == events_.end() ? EventInfo{} : *found;
}

std::string Recording::lacking_views() const {
  const bool lacks_cpus = std::ranges::binary_search(cpus_, kUnknownCpu);
  if (!has_times())
    return fmt::format("it has no times{}, so there is no heatmap and no selection by time{}",
                       lacks_cpus ? " or CPU numbers" : "", lacks_cpus ? " or CPU" : "");
  if (events_.empty() && !cpus_.empty()) {
    return fmt::format("it has counters and no samples, so there are no stacks{}",
                       lacks_cpus ? "; its CPUs share the lane \"CPU ?\", for want of `-P ALL`" : "");
  }
  return lacks_cpus ? "it has samples with no CPU number, which share the lane \"CPU ?\"; `perf record "
                      "--sample-cpu` adds it"
                    : "";
}

void Recording::open_segments(const std::vector<std::string>& files, const Recording* earlier) {
  files_ = files;
  std::map<std::string_view, const SegmentReader*> sealed;
  for (const Segment& segment :
       earlier != nullptr ? std::span(earlier->segments_) : std::span<const Segment>()) {
    if (segment.reader.sealed()) sealed[segment.reader.path()] = &segment.reader;
  }
  std::vector<std::pair<std::string, std::string>> failures;
  for (const std::string& file : files) {
    if (const auto known = sealed.find(file); known != sealed.end()) {
      segments_.push_back({*known->second, {}, {}});
      continue;
    }
    unsealed_[file] = File::open_regular(file).size();
    try {
      SegmentReader reader(
          file, [&](const Damage& damage) { shared_->found_while_opening.emplace_back(file, damage); });
      if (reader.span().empty()) throw Error("it ends or is damaged before its first block");
      if (reader.sealed()) unsealed_.erase(file);
      segments_.push_back({std::move(reader), {}, {}});
    } catch (const Error& error) {
      // A recorder's newest segment may have no block yet, and its oldest may just have been deleted.
      const bool is_passing = earlier != nullptr && (file == files.back() || file == files.front());
      if (!is_passing || (file == files.back() && segments_.empty()))
        failures.emplace_back(printable(name_of(file)), error.what());
    }
  }
  if (segments_.empty()) {
    const auto& [file, cause] = failures.front();
    throw Error("cannot read {}: {}; {}", file, cause,
                cause == errno_text(EACCES) ? "a recording is private to its owner, so use sudo or chown it"
                                            : kWhatToGive);
  }
  for (const auto& [file, cause] : failures) warn(fmt::format("{} is left out: {}", file, cause));
}

void Recording::place_segments() {
  std::ranges::stable_sort(segments_, {}, [](const Segment& segment) { return segment.header().sequence; });
  std::vector<SegmentClock> clocks;
  clocks.reserve(segments_.size());
  for (const Segment& segment : segments_) {
    clocks.push_back({segment.header().fact("boot_id"), segment.reader.span(), segment.header().clock});
  }
  reconcile_clocks(clocks);
  Nanos furthest{};
  for (size_t position = 0; position < segments_.size(); ++position) {
    Segment& segment = segments_[position];
    segment.clock = clocks[position].clock;
    segment.span = segment.clock.to_wall(segment.reader.span());
    furthest = std::max(furthest, std::chrono::abs(segment.clock.offset() - segment.header().clock.offset()));
  }
  if (furthest > 1ms) {
    warn(fmt::format(
        "the host's clock was stepped by {}; times before the step are given by the corrected clock",
        format_duration(furthest)));
  }
  std::ranges::stable_sort(segments_, {}, [](const Segment& segment) { return segment.span.start; });
  const auto richness = [](const SegmentHeader& header) {
    return std::pair(!header.events.empty(), !header.cpus.empty());
  };
  for (size_t position = 0; position < segments_.size(); ++position) {
    if (richness(segments_[position].header()) >= richness(latest_header())) latest_ = position;
  }
  auto sampled =
      segments_ | std::views::filter([](const Segment& segment) { return !segment.header().events.empty(); });
  const auto clash = std::ranges::adjacent_find(sampled, [](const Segment& earlier, const Segment& later) {
    // Where one file's samples were out of order, its segments overlap.
    const std::string source = earlier.header().fact("source");
    const bool of_one_file =
        !source.empty() && source == later.header().fact("source") && earlier.span != later.span;
    return earlier.span.end > later.span.start + 1ms && !of_one_file;
  });
  const auto origin = [this](const Segment& segment) {
    return is_imported() && segment.header().facts.contains("source") ? segment.header().fact("source")
                                                                      : name_of(segment.reader.path());
  };
  if (clash != sampled.end()) {
    warn(fmt::format("{} and {} cover the same time, and their samples are added up; open one of them alone",
                     printable(origin(*clash)), printable(origin(*std::next(clash)))));
  }
}

void Recording::warn(const std::string& message) const { shared_->say(message); }

DamageSink Recording::damage_sink(const Segment& segment) const {
  return [this, &segment](const Damage& damage) {
    const TimeStyle style{absl::UTCTimeZone(), has_wall_clock()};
    const WallInterval span = segment.clock.to_wall(damage.span);
    const std::string when = damage.span == MonoInterval{} ? ""
                             : span.empty()                ? " after " + style.full(span.start)
                                                           : " from " + style.range(span);
    if (!shared_->say(fmt::format("{}: {}; lost: {}{}", printable(name_of(segment.reader.path())),
                                  damage.cause, damage.lost, when)) ||
        !damage.samples_lost) {
      return;
    }
    const std::scoped_lock lock(shared_->mutex);
    for (const CpuId cpu : segment.header().cpus) shared_->gaps.push_back({cpu, GapReason::damaged, span, 0});
  };
}

std::vector<WallGap> Recording::gaps(WallInterval span) const {
  const std::scoped_lock lock(shared_->mutex);
  std::vector<WallGap> gaps;
  std::ranges::copy_if(shared_->gaps, std::back_inserter(gaps),
                       [&](const WallGap& gap) { return gap.span.overlaps(span); });
  return gaps;
}

std::vector<WallDegradation> Recording::degradations(WallInterval span) const {
  std::vector<WallDegradation> found;
  std::ranges::copy_if(degradations_, std::back_inserter(found),
                       [&](const WallDegradation& entry) { return entry.span.overlaps(span); });
  return found;
}

void Recording::read_segment(const Segment& segment, const std::function<void()>& work) const {
  try {
    work();
  } catch (const Error& error) {
    damage_sink(segment)({error.what(), "samples", segment.reader.span(), true});
  }
}

void Recording::for_each_segment(WallInterval span, const std::stop_token& stop,
                                 const std::function<void(const Segment&)>& work) const {
  std::vector<const Segment*> wanted;
  for (const Segment& segment : segments_) {
    if (segment.span.overlaps(span)) wanted.push_back(&segment);
  }
  run_in_parallel(wanted.size(), stop, [&](size_t position) {
    read_segment(*wanted[position], [&] { work(*wanted[position]); });
  });
}

std::shared_ptr<const Dictionary> Recording::dictionary(const Segment& segment, WallTime until) const {
  MonoTime needed = segment.clock.to_mono(std::min(until, segment.span.end));
  auto cached = shared_->caches->dictionaries.find(key_of(segment));
  if (!cached || cached->until < needed) {
    // Whoever asks twice is browsing, and will ask again.
    if (cached) needed = segment.reader.span().end;
    const DamageSink report = damage_sink(segment);
    cached = std::make_shared<PartialDictionary>(PartialDictionary{
        with_source_lines(segment.reader.read_dictionary(needed, report), segment.reader.read_lines(report)),
        needed});
    const Dictionary& read = cached->dictionary;
    shared_->caches->dictionaries.put(key_of(segment), cached,
                                      (read.parent.capacity() * 8) +
                                          (read.frames.capacity() * sizeof(Frame)) +
                                          ((read.functions.size() + read.threads.size()) * 128));
  }
  return {cached, &cached->dictionary};
}

std::shared_ptr<const Summary> Recording::summary(const Segment& segment, Nanos step) const {
  auto cached = shared_->caches->summaries.find({key_of(segment), step});
  if (!cached || cached->segment_size != segment.reader.size()) {
    cached = std::make_shared<SizedSummary>(
        SizedSummary{segment.reader.read_summary(step, damage_sink(segment)), segment.reader.size()});
    size_t bytes = 0;
    for (const SummaryRow& row : cached->summary.rows)
      bytes += sizeof row + (row.buckets.size() * sizeof(SummaryBucket));
    shared_->caches->summaries.put({key_of(segment), step}, cached, bytes);
  }
  return {cached, &cached->summary};
}

}  // namespace corescope
