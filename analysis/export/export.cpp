#include "analysis/export/export.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/escaping.h>

#include "analysis/counters/marks.h"
#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "analysis/recording/stack_copier.h"
#include "analysis/views/counter_tracks.h"
#include "analysis/waits/wait_walk.h"
#include "formats/text/printable.h"
#include "formats/text/time_style.h"

namespace corescope {
namespace {

constexpr uint32_t kNotYet = UINT32_MAX;

/// Fills an export's tables from the dictionaries of one segment after another.
class ExportNamer {
 public:
  explicit ExportNamer(ExportContext& context) : context_(context) {}

  void start_segment(std::shared_ptr<const Dictionary> dictionary) {
    dictionary_ = std::move(dictionary);
    own_frames_.assign(dictionary_->frames.size(), kNotYet);
    copier_.emplace(*dictionary_, context_.stacks);
    // The last entry is for the ids that damage has made unknown.
    own_threads_.assign(dictionary_->threads.size() + 1, kNotYet);
  }

  uint32_t thread(ThreadId id) {
    uint32_t& known = own_threads_[std::min(index_of(id), own_threads_.size() - 1)];
    if (known != kNotYet) return known;
    const Thread source = index_of(id) < dictionary_->threads.size() ? dictionary_->threads[index_of(id)]
                                                                     : Thread{.comm = "[damaged]"};
    const ExportThread made{source.pid,
                            source.tid,
                            thread_label(source),
                            printable(dictionary_->cgroups[index_of(source.cgroup)]),
                            printable(source.process),
                            !source.comm.empty()};
    return known = intern(threads_, std::tuple(made.pid, made.tid, made.comm, made.cgroup, made.process),
                          context_.threads, made);
  }

  uint32_t stack(StackId id) {
    if (index_of(id) >= dictionary_->leaf.size()) return context_.stacks.child(0, note("[damaged]"));
    const uint32_t path =
        copier_->copy(id, [this](FrameId own) { return frame(own); }, [this] { return note("[truncated]"); });
    // Other tools drop a sample that has no frame.
    return path != 0 ? path : context_.stacks.child(0, note("[no stack]"));
  }

 private:
  template <class Map, class Value>
  static uint32_t intern(Map& ids, const typename Map::key_type& key, std::vector<Value>& table,
                         const Value& value) {
    const auto [entry, added] = ids.try_emplace(key, table.size());
    if (added) table.push_back(value);
    return entry->second;
  }

  uint32_t frame(const ExportFrame& made) {
    return intern(frames_,
                  std::tuple(made.name.text, made.name.module, made.name.role, made.address, made.line),
                  context_.frames, made);
  }

  uint32_t note(const char* text) { return frame(ExportFrame{{text, "", FrameRole::note}}); }

  uint32_t frame(FrameId id) {
    uint32_t& known = own_frames_[index_of(id)];
    if (known != kNotYet) return known;
    const Frame& source = dictionary_->frames[index_of(id)];
    const Function& function = dictionary_->functions[index_of(source.function)];
    ExportFrame made{function_label(*dictionary_, function), source.address,
                     absl::BytesToHexString(dictionary_->module_of(function).build_id)};
    if (!dictionary_->lines.empty()) {
      made.file = printable(dictionary_->source_files[dictionary_->lines[index_of(id)].file]);
      made.line = dictionary_->lines[index_of(id)].line;
    }
    return known = frame(made);
  }

  ExportContext& context_;
  std::shared_ptr<const Dictionary> dictionary_;
  std::vector<uint32_t> own_frames_;
  std::optional<StackCopier> copier_;
  std::vector<uint32_t> own_threads_;
  absl::flat_hash_map<std::tuple<std::string, std::string, FrameRole, uint64_t, uint32_t>, uint32_t> frames_;
  absl::flat_hash_map<std::tuple<Pid, Pid, std::string, std::string, std::string>, uint32_t> threads_;
};

/// Writes a query's samples and waits in one order of time.
class ExportWriter {
 public:
  ExportWriter(const Inquiry& inquiry, ExportContext& context, Exporter& exporter,
               const WalkProgress& progress)
      : inquiry_(inquiry), context_(context), exporter_(exporter), progress_(progress), namer_(context) {}

  void write_samples(const Query& query) {
    for (const Segment& segment : inquiry_.recording.segments()) {
      if (!segment.span.overlaps(query.span)) continue;
      namer_.start_segment(inquiry_.dictionary(segment, query.span.end, query.shows_interpreter));
      const auto visit = [&](MonoInterval block, std::span<const WalkedSample> samples) {
        for (const WalkedSample& walked : samples) write_sample(segment, walked);
        show_progress(segment.clock.to_wall(block.end));
      };
      walk_samples(inquiry_, segment, query, WalkedEvents::selected, visit,
                   exporter_.shows_surroundings() ? Unmatched::visited : Unmatched::skipped);
    }
  }

  void write_part(Query query, std::span<const WaitPart> parts, WallInterval time) {
    std::vector<WaitPart> by_origin(parts.begin(), parts.end());
    std::ranges::stable_sort(by_origin, {}, [](const WaitPart& part) { return part.wait->origin->segment; });
    const WaitOrigin* origin = nullptr;
    for (const auto& [wait, weight, is_first] : by_origin) {
      if (std::exchange(origin, wait->origin) != wait->origin) namer_.start_segment(origin->dictionary);
      const ThreadStack own = wait->stored.waiter;
      waits_.push_back({std::clamp(wait->span.start, time.start, time.end - 1ns),
                        wait->stored.cpu,
                        {1, static_cast<uint64_t>(weight.count())},
                        namer_.thread(own.thread),
                        namer_.stack(own.stack),
                        SampleKind::kernel,
                        kWaitReasonNames[index_of(wait->reason)],
                        std::max(0ns, wait->span.clipped_to(time).length())});
      if (exporter_.shows_surroundings()) add_wakeup(query, *wait, time, waits_.back());
    }
    std::ranges::stable_sort(waits_, {}, &ExportSample::time);
    query.span = {std::exchange(reached_, time.end), time.end};
    if (query.wants_samples()) write_samples(query);
    write_waits_before(WallTime::max());
    show_progress(time.end);
  }

  WallTime reached() const { return reached_; }
  uint64_t written() const { return written_; }

 private:
  void write_sample(const Segment& segment, const WalkedSample& walked) {
    const Sample& sample = walked.sample;
    const uint64_t count = segment.header().events[index_of(walked.event)].samples_in(sample.weight);
    const ExportSample made{segment.clock.to_wall(sample.time),
                            walked.cpu,
                            {count, sample.weight},
                            namer_.thread(sample.thread),
                            walked.matches ? namer_.stack(sample.stack) : 0,
                            sample.kind};
    write_waits_before(made.time);
    if (walked.matches) {
      write(made);
    } else {
      exporter_.pass_over(made);
    }
  }

  /// `made` is the part of the wait that lies in `time`.
  void add_wakeup(const Query& query, const SeenWait& wait, WallInterval time, ExportSample& made) {
    made.is_in_queue = wait.reason == WaitReason::runnable || wait.reason == WaitReason::throttled;
    if (made.is_in_queue) return;
    const WallTime woken = wait.span.end - (wait.is_queue_apart ? 0ns : wait.stored.queued);
    made.queued = std::clamp(made.time + made.length - woken, 0ns, made.length);
    const auto& waker = wait.stored.waker;
    if (!waker || !time.contains(woken)) return;
    if (const Thread& thread = wait.origin->thread(waker->thread);
        !hides_thread(query, thread.pid, thread.comm, thread.process))
      made.waker = {namer_.thread(waker->thread), namer_.stack(waker->stack)};
  }

  void write(const ExportSample& sample) {
    exporter_.add(sample);
    written_ += sample.value.samples;
  }

  void write_waits_before(WallTime time) {
    for (; !waits_.empty() && waits_.front().time < time; waits_.pop_front()) write(waits_.front());
  }

  void show_progress(WallTime time) const {
    progress_(ratio(time - context_.span.start, context_.span.length()));
  }

  const Inquiry& inquiry_;
  ExportContext& context_;
  Exporter& exporter_;
  const WalkProgress& progress_;
  ExportNamer namer_;
  std::deque<ExportSample> waits_;
  WallTime reached_ = context_.span.start;
  uint64_t written_ = 0;
};

void add_surroundings(const Inquiry& inquiry, const Query& query, ExportContext& context) {
  for (const WallGap& gap : inquiry.gaps(query.span)) {
    if (query.has_cpu(gap.cpu))
      context.gaps.push_back({gap.cpu, gap.reason, gap.span.clipped_to(query.span)});
  }
  std::erase_if(context.gaps, [](const ExportGap& gap) { return gap.span.empty(); });
  std::ranges::stable_sort(context.gaps, {}, [](const ExportGap& gap) { return gap.span.start; });
  for (const WallMark& mark : marks_in(inquiry, query.span))
    context.marks.emplace_back(mark.time, printable(mark.text));

  // Counters are read once a second, and an hour of those is as fine as a screen can show at any useful zoom.
  constexpr int64_t kMostValues = 3600;
  const Nanos step = round_step(std::max<Nanos>(1s, query.span.length() / kMostValues));
  const CounterTracks counters = build_counter_tracks(inquiry, TrackKinds().set(), query.span, step);
  for (const CounterTrack& track : counters.tracks) {
    ExportCounter made{track.unit.empty() ? track.name : fmt::format("{} ({})", track.name, track.unit)};
    for (size_t column = 0; column < track.values.size(); ++column) {
      if (const auto value = track.values[column])
        made.values.emplace_back(counters.columns[column].start, *value);
    }
    if (!made.values.empty()) context.counters.push_back(std::move(made));
  }
}

}  // namespace

uint64_t export_samples(const Inquiry& inquiry, const Query& query, const ExportWords& words,
                        ExporterMaker maker, OutputFile& out, const WalkProgress& progress) {
  ExportContext context{words.title,
                        inquiry.recording.latest_header(),
                        inquiry.recording.event_named(query.event),
                        query.span,
                        query.cpus.empty() ? inquiry.recording.cpus() : query.cpus,
                        words.losses,
                        words.degraded,
                        query.wants_samples(),
                        query.wants_waits()};
  if (!query.wants_samples()) context.event = {.name = std::string(kWaitEventName), .is_clock = true};
  context.event.name = printable(context.event.name);
  const std::unique_ptr<Exporter> exporter = maker(context, out);
  if (exporter->shows_surroundings()) add_surroundings(inquiry, query, context);
  ExportWriter writer(inquiry, context, *exporter, progress);
  if (query.wants_waits()) {
    walk_waits(inquiry, query, {}, [&](std::span<const WaitPart> parts, WallInterval time) {
      writer.write_part(query, parts, time);
    });
  }
  Query rest = query;
  rest.span.start = writer.reached();
  if (query.wants_samples()) writer.write_samples(rest);
  exporter->finish();
  return writer.written();
}

}  // namespace corescope
