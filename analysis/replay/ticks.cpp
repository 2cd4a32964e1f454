#include "analysis/replay/ticks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "analysis/recording/stack_copier.h"
#include "formats/model/busy_rates.h"

namespace corescope {
namespace {

/// Numbers threads, names and stacks across segments.
class TickNamer {
 public:
  explicit TickNamer(TickSeries& series) : series_(series) {}

  /// Turns the ids of one segment into numbers.
  void rename(const Dictionary& dictionary, std::span<Tick> ticks) {
    absl::flat_hash_map<uint32_t, uint32_t> threads;
    absl::flat_hash_map<FunctionId, uint32_t> names;
    const auto name_of = [&](FrameId frame) {
      const FunctionId function = dictionary.frames[index_of(frame)].function;
      const auto [name, added] = names.try_emplace(function);
      if (added)
        name->second = name_number(function_label(dictionary, dictionary.functions[index_of(function)]));
      return name->second;
    };
    StackCopier stacks(dictionary, series_.stacks);
    for (Tick& tick : ticks) {
      const auto [thread, is_new] = threads.try_emplace(tick.thread);
      if (is_new) thread->second = thread_number(NamedThread::of(dictionary, ThreadId{tick.thread}));
      tick.thread = thread->second;
      tick.stack = tick.stack < dictionary.leaf.size()
                       ? stacks.copy(
                             StackId{tick.stack}, name_of, [this] { return name_number({"[truncated]"}); })
                       : series_.stacks.child(0, name_number({"[damaged]"}));
    }
  }

 private:
  uint32_t thread_number(NamedThread thread) {
    const auto [entry, added] = threads_.try_emplace(thread, static_cast<uint32_t>(series_.threads.size()));
    if (added) series_.threads.push_back(std::move(thread));
    return entry->second;
  }

  uint32_t name_number(FlameName name) {
    const auto [entry, added] =
        names_.try_emplace({name.text, name.role}, static_cast<uint32_t>(series_.names.size()));
    if (added) series_.names.push_back(std::move(name));
    return entry->second;
  }

  TickSeries& series_;
  std::map<NamedThread, uint32_t> threads_;
  absl::flat_hash_map<std::pair<std::string, FrameRole>, uint32_t> names_;
};

}  // namespace

TickSeries read_ticks(const Inquiry& inquiry, const Query& query, TickChoice choice) {
  TickSeries series;
  TickNamer namer(series);
  std::stop_source enough;
  const std::stop_callback pass_on(inquiry.stop, [&enough] { enough.request_stop(); });
  const auto read = [&](const Segment& segment) {
    const SampleFilter filter(inquiry, segment, query);
    if (filter.event() == nullptr) return;
    series.period = std::max(series.period, filter.event()->period);
    series.samples_idle = filter.event()->samples_idle;
    series.is_from_weights = series.is_from_weights || !filter.event()->busy_rates.empty();
    std::vector<Tick> ticks;
    std::map<CpuId, TickResampler> resamplers;
    filter.read_tracks(enough.get_token(), [&](const Track& track) {
      for (const Sample& sample : resamplers[track.cpu].ticks_of(track, *filter.event())) {
        if (!filter.in_span(sample) || (choice == TickChoice::matching && !filter.matches(sample))) continue;
        ticks.push_back({segment.clock.to_wall(sample.time), track.cpu, static_cast<uint32_t>(sample.thread),
                         static_cast<uint32_t>(sample.stack), sample.kind, filter.matches(sample)});
      }
      if (series.ticks.size() + ticks.size() > kMostTicks) enough.request_stop();
    });
    if (ticks.empty() || enough.stop_requested()) return;
    namer.rename(*inquiry.dictionary(segment, query.span.end, query.shows_interpreter), ticks);
    series.ticks.insert(series.ticks.end(), ticks.begin(), ticks.end());
  };
  for (const Segment& segment : inquiry.recording.segments()) {
    if (segment.span.overlaps(query.span) && !enough.stop_requested())
      inquiry.read_segment(segment, [&] { read(segment); });
  }
  inquiry.throw_if_stopped();
  if (enough.stop_requested()) return {.is_too_long = true};
  std::ranges::stable_sort(series.ticks, {}, [](const Tick& tick) { return std::pair(tick.cpu, tick.time); });
  return series;
}

}  // namespace corescope
