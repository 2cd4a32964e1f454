#include "analysis/replay/ticks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "analysis/query/sample_filter.h"
#include "analysis/recording/labels.h"
#include "formats/text/printable.h"

namespace corescope {
namespace {

/// Numbers threads, names and stacks across segments.
class TickNamer {
 public:
  explicit TickNamer(TickSeries& series) : series_(series) {}

  /// Turns the ids of one segment into numbers.
  void rename(const Dictionary& dictionary, std::span<Tick> ticks) {
    absl::flat_hash_map<uint32_t, uint32_t> threads;
    absl::flat_hash_map<uint32_t, uint32_t> stacks;
    names_by_function_.clear();
    for (Tick& tick : ticks) {
      const auto [thread, is_new_thread] = threads.try_emplace(tick.thread);
      if (is_new_thread)
        thread->second =
            number(NamedThread::of(dictionary, ThreadId{tick.thread}), threads_, series_.threads);
      const auto [stack, is_new_stack] = stacks.try_emplace(tick.stack);
      if (is_new_stack) stack->second = number(frames_of(dictionary, tick.stack), stacks_, series_.stacks);
      tick.thread = thread->second;
      tick.stack = stack->second;
    }
  }

 private:
  template <class Value, class Numbers>
  static uint32_t number(Value value, Numbers& numbers, std::vector<Value>& values) {
    const auto [entry, added] = numbers.try_emplace(value, static_cast<uint32_t>(values.size()));
    if (added) values.push_back(std::move(value));
    return entry->second;
  }

  uint32_t name_number(FlameName name) {
    const auto [entry, added] =
        names_.try_emplace({name.text, name.role}, static_cast<uint32_t>(series_.names.size()));
    if (added) series_.names.push_back(std::move(name));
    return entry->second;
  }

  std::vector<uint32_t> frames_of(const Dictionary& dictionary, size_t stack) {
    if (stack >= dictionary.leaf.size()) return {name_number({"[damaged]"})};
    std::vector<uint32_t> frames;
    NodeId node = dictionary.leaf[stack];
    for (; !is_root(node); node = dictionary.parent[index_of(node)]) {
      const auto [name, added] = names_by_function_.try_emplace(dictionary.function_id_at(node));
      if (added) name->second = name_number(function_label(dictionary, dictionary.function_at(node)));
      frames.push_back(name->second);
    }
    if (is_truncated(id_at<StackEnd>(index_of(node)))) frames.push_back(name_number({"[truncated]"}));
    std::ranges::reverse(frames);
    return frames;
  }

  TickSeries& series_;
  std::map<NamedThread, uint32_t> threads_;
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> stacks_;
  absl::flat_hash_map<std::pair<std::string, FrameRole>, uint32_t> names_;
  absl::flat_hash_map<FunctionId, uint32_t> names_by_function_;
};

}  // namespace

NamedThread NamedThread::of(const Dictionary& dictionary, ThreadId id) {
  if (index_of(id) >= dictionary.threads.size()) return {-1, -1, "[damaged]", "[damaged]"};
  const Thread& thread = dictionary.threads[index_of(id)];
  const std::string comm = thread_label(thread);
  return {thread.pid, thread.tid, comm, thread.process.empty() ? comm : printable(thread.process),
          dictionary.cgroups[index_of(thread.cgroup)]};
}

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
    std::vector<Tick> ticks;
    filter.read_tracks(enough.get_token(), [&](const Track& track) {
      for (const Sample& sample : track.samples) {
        if (!filter.in_span(sample) || (choice == TickChoice::matching && !filter.matches(sample))) continue;
        ticks.push_back({segment.clock.to_wall(sample.time), track.cpu, static_cast<uint32_t>(sample.thread),
                         static_cast<uint32_t>(sample.stack), sample.kind, filter.matches(sample)});
      }
      if (series.ticks.size() + ticks.size() > kMostTicks) enough.request_stop();
    });
    if (ticks.empty() || enough.stop_requested()) return;
    namer.rename(*inquiry.dictionary(segment, query.span.end), ticks);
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
