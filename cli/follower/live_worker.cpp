#include "cli/follower/live_worker.h"

#include <malloc.h>

#include <ctime>

#include "cli/follower/hook_input.h"
#include "cli/follower/keep_marks.h"
#include "cli/follower/metrics/folder_metrics.h"
#include "formats/text/console.h"
#include "formats/text/time_style.h"
#include "recorder/control/own_process.h"

namespace corescope {
namespace {

/// With a block's way to the disk and a spike's first seconds, this keeps the delay well below 10 s.
constexpr Nanos kLookInterval = 3s;
/// Looks are put off so as to take at most a twentieth of a core, in the long run.
constexpr int kTimePerWork = 20;
/// The allowance of so much time is saved up, so that the work on one incident does not delay the next.
constexpr Nanos kSavedAllowance = 1min;
/// One look may fail because its segment has just been made or deleted.
constexpr uint64_t kFailuresWarnedOf = 3;

Nanos own_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1s + Nanos(time.tv_nsec);
}

std::string subject_of(const Spike& spike) {
  return fmt::format("the spike{}{} at {}", spike.process.empty() ? "" : " of ", spike.process,
                     TimeStyle{absl::LocalTimeZone(), true}.full(spike.span.start));
}

}  // namespace

LiveWorker::LiveWorker(const FollowerOptions& options, FollowerState& state, WallTime since)
    : options_(options),
      hook_(options.hook ? std::make_unique<HookRunner>(*options.hook, state, print_warning) : nullptr),
      page_(state, hook_.get()),
      search_(since),
      tally_(since) {}

void LiveWorker::open_tail(std::span<const SegmentFile> files) {
  Recording fresh = open_since(options_.folder, files, search_.needs_from(), tail_ ? &*tail_ : nullptr);
  if (tail_) {
    // After a step back, all earlier time is given by the corrected clock.
    const Segment& last = tail_->segments().back();
    const auto same = std::ranges::find(fresh.segments(), last.header().sequence,
                                        [](const Segment& segment) { return segment.header().sequence; });
    const Segment& now = same != fresh.segments().end() ? *same : fresh.segments().back();
    if (const Nanos step = now.clock.offset() - last.clock.offset(); step < -1ms) {
      search_.shift(step);
      tally_.shift(step);
    }
  }
  tail_ = std::move(fresh);
}

void LiveWorker::pass_on(const SpikeNews& news) {
  for (const Spike& spike : news.spikes) spikes_.add(spike);
  for (const Cause& incident : news.incidents) {
    spikes_.add_notable(incident.spike);
    if (!hook_) continue;
    hook_->call(std::chrono::steady_clock::now(), subject_of(incident.spike), is_brief(incident.spike),
                [&](uint64_t suppressed) { return hook_input(*news.history, incident, suppressed); });
  }
  // The sealed segment's search would mostly mark the same, but whatever was told must be there to look at.
  for (const Cause& incident : news.incidents) {
    if (options_.keeps_spikes) keep_around(*news.history, incident.spike.span);
  }
}

void LiveWorker::note_failure(const Error& error) {
  ++failures_;
  if (++failures_in_a_row_ == kFailuresWarnedOf)
    print_warning(
        fmt::format("spikes are not told while the recording cannot be followed: {}", error.what()));
}

size_t LiveWorker::look() {
  const std::vector<std::string> names = list_folder(options_.folder);
  const std::vector<SegmentFile> files = segment_files(names);
  const auto end_of_tail = [this] { return tail_ ? tail_->span().end : WallTime(); };
  const WallTime earlier_end = end_of_tail();
  std::optional<CorePeak> peak;
  size_t incidents = 0;
  try {
    if (!files.empty()) {
      open_tail(files);
      const Inquiry tail(*tail_);
      const SpikeNews news = search_.look(
          tail, [&] { return open_history(options_.folder, files); },
          hook_ ? hook_->runs() : std::vector<HookRun>());
      has_searched_ = has_searched_ || news.was_searched;
      incidents = news.incidents.size();
      pass_on(news);
      if (options_.metrics) peak = tally_.take(tail);
    }
    failures_in_a_row_ = 0;
  } catch (const Error& error) {
    note_failure(error);
  }
  if (!options_.metrics) return incidents;
  MetricsText figures;
  if (has_searched_) spikes_.write(figures);
  tally_.write(figures);
  write_folder_metrics(options_.folder, names, files, figures);
  figures.counter("failed_looks", "Looks at the recording that failed.").add(static_cast<double>(failures_));
  page_.publish(figures.text(), peak, end_of_tail() != earlier_end);
  return incidents;
}

void follow_live(const FollowerOptions& options, HttpPort port, FollowerState& state) {
  return_freed_memory_promptly();
  LiveWorker worker(options, state, std::chrono::system_clock::now());
  // It never ends, and nor does this function.
  if (port.socket) std::thread([&worker, &port] { worker.page().serve(std::move(port)); }).detach();
  MonoTime paid_at = std::chrono::steady_clock::now() - kSavedAllowance;
  for (MonoTime due = std::chrono::steady_clock::now() + kLookInterval;;) {
    std::this_thread::sleep_until(due);
    const MonoTime start = std::chrono::steady_clock::now();
    const Nanos before = own_cpu_time();
    worker.look();
    ::malloc_trim(0);
    paid_at = std::max(paid_at, start - kSavedAllowance) + kTimePerWork * (own_cpu_time() - before);
    due = std::max(start + kLookInterval, paid_at);
  }
}

}  // namespace corescope
