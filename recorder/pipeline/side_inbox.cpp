#include "recorder/pipeline/side_inbox.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

namespace corescope {
namespace {

size_t bytes_of(const SideRecords& records) {
  size_t bytes = (records.intervals.size() * sizeof(TraceInterval)) + (records.marks.size() * kMaxMarkBytes);
  for (const Reading& reading : records.readings) bytes += reading.values.size() * sizeof(CounterValue);
  return bytes;
}

}  // namespace

void SideInbox::add(SideRecords records) {
  const size_t bytes = bytes_of(records);
  const std::scoped_lock lock(mutex_);
  if (bytes_ + bytes > most_bytes_) {
    dropped_ += records.readings.size() + records.marks.size() + records.intervals.size();
    for (const TraceInterval& interval : records.intervals) {
      const MonoInterval end{interval.span.end, interval.span.end + 1us};
      dropped_intervals_ = end.joined_with(dropped_intervals_.value_or(end));
    }
    return;
  }
  bytes_ += bytes;
  std::ranges::move(records.readings, std::back_inserter(records_.readings));
  std::ranges::move(records.marks, std::back_inserter(records_.marks));
  std::ranges::move(records.intervals, std::back_inserter(records_.intervals));
}

SideRecords SideInbox::take(MonoTime now) {
  const std::scoped_lock lock(mutex_);
  if (dropped_ != 0) {
    records_.marks.push_back(
        {now, MarkSource::recorder, 4,
         fmt::format("{} readings, marks and intervals were lost: they could not be written in time",
                     std::exchange(dropped_, 0))});
  }
  if (const auto span = std::exchange(dropped_intervals_, std::nullopt))
    records_.intervals.push_back({TraceKind::lost, kUnknownCpu, *span});
  return std::exchange(records_, {});
}

void SideInbox::release(const SideRecords& records) {
  const size_t bytes = bytes_of(records);
  const std::scoped_lock lock(mutex_);
  bytes_ -= std::min(bytes_, bytes);
}

void SideInbox::note_samples(const Block& block, const Dictionary& dictionary) {
  constexpr size_t kMostListed = 128;
  constexpr uint32_t kFewestSamples = 3;
  absl::flat_hash_map<ThreadId, uint32_t> samples;
  for (const Track& track : block.tracks) {
    for (const Sample& sample : track.samples) {
      if (sample.kind != SampleKind::idle) ++samples[sample.thread];
    }
  }
  std::vector<std::pair<uint32_t, ThreadId>> ranked;
  for (const auto& [id, count] : samples) {
    if (count >= kFewestSamples && dictionary.threads[index_of(id)].pid > 0) ranked.emplace_back(count, id);
  }
  std::ranges::sort(ranked, std::greater());
  ranked.resize(std::min(ranked.size(), kMostListed));
  std::vector<BusyThread> busy;
  for (const auto& [count, id] : ranked) {
    const Thread& thread = dictionary.threads[index_of(id)];
    busy.push_back(
        {thread.pid, thread.tid, thread.comm, thread.process, dictionary.cgroups[index_of(thread.cgroup)]});
  }
  const std::scoped_lock lock(mutex_);
  busy_ = std::move(busy);
}

std::vector<BusyThread> SideInbox::busy_threads() const {
  const std::scoped_lock lock(mutex_);
  return busy_;
}

}  // namespace corescope
