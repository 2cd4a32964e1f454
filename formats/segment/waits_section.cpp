#include "formats/segment/waits_section.h"

#include <array>

#include "formats/segment/fields.h"

namespace corescope {
namespace {

enum WaitColumn : uint8_t { kCodes, kCpus, kThreads, kStacks, kEnds, kLengths, kQueued, kWeights, kWakers };
constexpr size_t kWaitColumns = kWakers + 1;

// The bits of a wait's code. The usual ones fit one byte.
constexpr uint64_t kStateBits = 7;
constexpr uint64_t kHasWaker = 8;
constexpr uint64_t kIsWeighted = 16;
constexpr auto kWaitFlags = std::to_array<std::pair<uint64_t, bool ThreadWait::*>>({
    {32, &ThreadWait::is_at_home},
    {64, &ThreadWait::is_away},
    {128, &ThreadWait::is_open},
    {256, &ThreadWait::began_earlier},
    {512, &ThreadWait::was_throttled},
    {1024, &ThreadWait::was_killed},
});

/// A weight that is no length is an estimate of at least 10 ms.
constexpr Nanos kWeightUnit = 100us;
constexpr Nanos kLeadUnit = 1ms;
constexpr Nanos kIndexUnit = 1ms;

int64_t wait_ticks(MonoTime time) { return time.time_since_epoch() / kWaitTimeUnit; }

Nanos read_multiple(ByteReader& in, Nanos unit, Nanos most) {
  return static_cast<int64_t>(in.varint_below(static_cast<uint64_t>(most / unit) + 1)) * unit;
}

void write_task(ByteWriter& threads, ByteWriter& stacks, ThreadStack task) {
  write_id(threads, task.thread);
  write_id(stacks, task.stack);
}

ThreadStack read_task(ByteReader& threads, ByteReader& stacks) {
  return {read_id<ThreadId>(threads, UINT32_MAX), read_id<StackId>(stacks, UINT32_MAX)};
}

}  // namespace

std::string encode_waits(const WaitRecords& records, MonoTime start) {
  std::array<ByteWriter, kWaitColumns> columns;
  int64_t previous = wait_ticks(start);
  for (const ThreadWait& wait : records.list) {
    const bool is_weighted = wait.weight != wait.span.length() || wait.lead != 0ns;
    uint64_t code = index_of(wait.state) | (wait.waker ? kHasWaker : 0) | (is_weighted ? kIsWeighted : 0);
    for (const auto& [bit, flag] : kWaitFlags) code |= wait.*flag ? bit : 0;
    columns[kCodes].varint(code);
    write_id(columns[kCpus], wait.cpu);
    write_task(columns[kThreads], columns[kStacks], wait.waiter);
    const int64_t end = wait_ticks(wait.span.end);
    const int64_t length = end - wait_ticks(wait.span.start);
    columns[kEnds].signed_varint(end - std::exchange(previous, end));
    columns[kLengths].varint(static_cast<uint64_t>(length));
    const bool has_slept = !is_in_queue(wait.state);
    if (has_slept)
      columns[kQueued].varint(static_cast<uint64_t>(std::min(wait.queued / kWaitTimeUnit, length)));
    if (is_weighted) {
      columns[kWeights].varint(static_cast<uint64_t>((wait.weight + kWeightUnit / 2) / kWeightUnit));
      columns[kWeights].varint(static_cast<uint64_t>(wait.lead / kLeadUnit));
    }
    if (wait.waker) write_task(columns[kWakers], columns[kWakers], *wait.waker);
  }
  ByteWriter out;
  write_nanos(out, records.losses.time);
  out.varint(records.losses.threads);
  out.varint(records.list.size());
  for (const ByteWriter& column : columns) out.string(column.view());
  return out.take();
}

WaitRecords decode_waits(std::string_view bytes, MonoTime start) {
  // No sum of weights can overflow then, short of billions of waits.
  constexpr Nanos kHeaviest = 24h * 365;
  ByteReader in(bytes);
  WaitRecords records{.losses = {read_nanos(in, kHeaviest), in.varint_below(UINT32_MAX)}};
  // Even a thousand CPUs have a budget for fewer, and a few bytes of zeros must not ask for gigabytes.
  constexpr size_t kMostWaits = size_t{1} << 20;
  size_t left = in.varint_below(std::min(in.remaining(), kMostWaits));
  std::vector<ByteReader> columns;
  while (columns.size() < kWaitColumns) columns.emplace_back(in.string());
  for (auto end = static_cast<uint64_t>(wait_ticks(start)); left > 0; --left) {
    ThreadWait& wait = records.list.emplace_back();
    const uint64_t code = columns[kCodes].varint();
    wait.state = std::min(id_at<WaitState>(code & kStateBits), WaitState::other);
    for (const auto& [bit, flag] : kWaitFlags) wait.*flag = (code & bit) != 0;
    wait.cpu = read_id<CpuId>(columns[kCpus], kMaxCpus);
    wait.waiter = read_task(columns[kThreads], columns[kStacks]);
    end += static_cast<uint64_t>(columns[kEnds].signed_varint());
    if (end >= static_cast<uint64_t>(kMaxTime / kWaitTimeUnit))
      ByteReader::fail("a wait's time is out of range");
    wait.span.end = MonoTime(static_cast<int64_t>(end) * kWaitTimeUnit);
    wait.weight = read_multiple(columns[kLengths], kWaitTimeUnit, wait.span.end.time_since_epoch());
    wait.span.start = wait.span.end - wait.weight;
    wait.queued =
        is_in_queue(wait.state) ? wait.weight : read_multiple(columns[kQueued], kWaitTimeUnit, wait.weight);
    if ((code & kIsWeighted) != 0) {
      wait.weight = read_multiple(columns[kWeights], kWeightUnit, kHeaviest);
      wait.lead =
          std::min(read_multiple(columns[kWeights], kLeadUnit, kHeaviest), wait.span.start - MonoTime());
    }
    if ((code & kHasWaker) != 0) wait.waker = read_task(columns[kWakers], columns[kWakers]);
  }
  return records;
}

std::optional<MonoInterval> reach_of(const WaitRecords& records, MonoInterval span) {
  std::optional<MonoInterval> reach;
  if (records.losses != WaitLosses()) reach = span;
  for (const ThreadWait& wait : records.list) {
    if (!wait.is_open) reach = wait.covered().joined_with(reach.value_or(wait.covered()));
  }
  return reach;
}

std::string encode_wait_index(std::span<const WaitPlace> places) {
  ByteWriter out;
  out.varint(places.size());
  size_t block = 0;
  int64_t previous = 0;
  for (const WaitPlace& place : places) {
    // One more at each end, for the rounding of the waits' own times.
    const int64_t start = std::max<int64_t>(0, (place.reach.start.time_since_epoch() / kIndexUnit) - 1);
    const int64_t end = (place.reach.end.time_since_epoch() / kIndexUnit) + 2;
    out.varint(place.block - std::exchange(block, place.block));
    out.signed_varint(end - std::exchange(previous, end));
    out.varint(static_cast<uint64_t>(end - start));
  }
  return out.take();
}

std::vector<WaitPlace> decode_wait_index(std::string_view bytes) {
  ByteReader in(bytes);
  std::vector<WaitPlace> places(in.count());
  size_t block = 0;
  uint64_t end = 0;
  for (WaitPlace& place : places) {
    place.block = block += in.varint_below(UINT32_MAX);
    end += static_cast<uint64_t>(in.signed_varint());
    if (end >= static_cast<uint64_t>(kMaxTime / kIndexUnit))
      ByteReader::fail("a wait's time is out of range");
    place.reach.end = MonoTime(static_cast<int64_t>(end) * kIndexUnit);
    place.reach.start = place.reach.end - read_multiple(in, kIndexUnit, place.reach.end.time_since_epoch());
  }
  return places;
}

void OpenWaits::note(const ThreadWait& wait) {
  const std::pair key(wait_ticks(wait.span.start), wait.waiter.thread);
  if (wait.is_open) {
    open_.insert_or_assign(key, wait);
  } else {
    open_.erase(key);
  }
}

std::vector<ThreadWait> OpenWaits::until(MonoTime end) const {
  std::vector<ThreadWait> waits;
  waits.reserve(open_.size());
  for (auto [key, wait] : open_) {
    const MonoTime last = std::max(end, wait.span.start);
    if (wait.queued != 0ns) wait.queued = std::max(0ns, wait.queued + (last - wait.span.end));
    wait.span.end = last;
    wait.weight = wait.span.length();
    waits.push_back(wait);
  }
  return waits;
}

}  // namespace corescope
