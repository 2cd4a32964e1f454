#include "analysis/spikes/tick_table.h"

#include <cmath>
#include <cstring>

#include "analysis/query/sample_filter.h"
#include "formats/model/busy_rates.h"

namespace corescope {
namespace {

constexpr uint8_t flag_bit(TickFlag flag) { return static_cast<uint8_t>(1U << index_of(flag)); }
constexpr uint8_t kIdleFlags = flag_bit(TickFlag::present);
constexpr uint8_t kBusyFlags = kIdleFlags | flag_bit(TickFlag::busy);
constexpr std::array<uint8_t, kSampleKinds> kFlagsOfKind = {
    kBusyFlags, kBusyFlags | flag_bit(TickFlag::kernel), kBusyFlags | flag_bit(TickFlag::softirq),
    kBusyFlags | flag_bit(TickFlag::guest), kIdleFlags};

/// The CPUs that get a row, in order. A row costs the same whatever it holds, so where samples are few, only
/// the CPUs with most get one. The others have too few for a spike. None if the span has no sample.
std::vector<CpuId> cpus_worth_a_row(const Inquiry& inquiry, const Query& query, WallInterval span,
                                    size_t slots) {
  constexpr size_t kSamplesForARow = 4;
  constexpr size_t kFreeSlots = 200'000;
  std::vector<CpuId> cpus = inquiry.recording.cpus();
  const Query of_event{span, query.event};
  absl::flat_hash_map<CpuId, size_t> by_cpu;
  size_t samples = 0;
  const auto rows = [&] { return samples == 0 ? 0 : 1 + (kFreeSlots / slots) + (samples / kSamplesForARow); };
  std::stop_source enough;
  for (const Segment& segment : inquiry.recording.segments()) {
    if (!segment.span.overlaps(span) || enough.stop_requested()) continue;
    inquiry.read_segment(segment, [&] {
      const SampleFilter filter(inquiry, segment, of_event);
      filter.read_tracks(enough.get_token(), [&](const Track& track) {
        const size_t own =
            std::ranges::count_if(track.samples, [&](const Sample& one) { return filter.in_span(one); });
        by_cpu[track.cpu] += own;
        samples += own;
        if (rows() >= cpus.size()) enough.request_stop();
      });
    });
  }
  std::ranges::stable_sort(cpus, std::greater(), [&](CpuId cpu) { return by_cpu[cpu]; });
  cpus.resize(std::min(cpus.size(), rows()));
  std::ranges::sort(cpus);
  return cpus;
}

TrackVisitor tap_if_whole(const TrackTap& tap, const Segment& segment, WallInterval read) {
  return tap && segment.span.clipped_to(read) == segment.span ? tap(segment) : nullptr;
}

struct SlotGrid {
  MonoTime origin;
  double ticks_in_nano = 0;
  int64_t ticks_in_slot = 1;
  int64_t slots = 0;
};

using BusySlot = std::pair<uint32_t, const Sample*>;

/// Sets one row's flags, and lists the busy slots. `latest` is the row's last tick so far. The grid is a
/// copy, since the compiler must assume that a stored byte changes all that is not.
std::span<const BusySlot> flag_slots(std::span<const Sample> samples, SlotGrid grid,
                                     const SampleFilter* filter, int64_t& latest, uint8_t* flags,
                                     BusySlot* busy) {
  int64_t last = latest;
  size_t count = 0;
  for (const Sample& sample : samples) {
    const auto due =
        static_cast<int64_t>(static_cast<double>((sample.time - grid.origin).count()) * grid.ticks_in_nano);
    // A tick that jitters into its neighbour's place takes the next one.
    if (due < last || sample.time < grid.origin) continue;
    last = std::max(due, last + 1);
    int64_t slot = last;
    if (grid.ticks_in_slot > 1)
      slot = last % grid.ticks_in_slot == 0 ? last / grid.ticks_in_slot : grid.slots;
    if (slot >= grid.slots) continue;
    const uint8_t own =
        filter != nullptr && !filter->matches(sample) ? kIdleFlags : kFlagsOfKind[index_of(sample.kind)];
    flags[slot] = own;
    // With no branch on whether it is busy, which nothing predicts.
    busy[count] = {static_cast<uint32_t>(slot), &sample};
    count += own != kIdleFlags ? 1 : 0;
  }
  latest = last;
  return {busy, count};
}

}  // namespace

WallInterval TickTable::span_of(SlotRange slots) const {
  const WallTime start = stretch_.span.start;
  return stretch_.span.clipped_to(
      {start + static_cast<int64_t>(slots.first) * step_, start + static_cast<int64_t>(slots.end) * step_});
}

SlotRange TickTable::slots_of(WallInterval span) const {
  span = span.clipped_to(stretch_.span);
  if (span.empty()) return {};
  return {static_cast<size_t>((span.start - stretch_.span.start) / step_),
          static_cast<size_t>((span.end - 1ns - stretch_.span.start) / step_) + 1};
}

std::optional<size_t> TickTable::row_of(CpuId cpu) const {
  if (index_of(cpu) < cpus_.size() && cpus_[index_of(cpu)] == cpu) return index_of(cpu);
  const auto found = std::ranges::lower_bound(cpus_, cpu);
  return found != cpus_.end() && *found == cpu ? std::optional<size_t>(found - cpus_.begin()) : std::nullopt;
}

TickBits TickTable::bits(size_t row, TickFlag flag) const {
  TickBits result{std::vector<uint64_t>(stride_ / 64)};
  const uint8_t* flags = &flags_[row * stride_];
  for (uint64_t& word : result.words) {
    for (unsigned shift = 0; shift < 64; shift += 8, flags += 8) {
      uint64_t eight = 0;
      std::memcpy(&eight, flags, sizeof eight);
      // The product gathers the lowest bit of each byte in its highest byte.
      word |= ((eight >> index_of(flag) & 0x0101010101010101) * 0x0102040810204080) >> 56 << shift;
    }
  }
  return result;
}

SampleKind TickTable::kind(size_t row, size_t slot) const {
  return id_at<SampleKind>(std::ranges::find(kFlagsOfKind, flags_[(row * stride_) + slot]) -
                           kFlagsOfKind.begin());
}

void TickTable::read_segment(const Inquiry& inquiry, const Segment& segment, const Query& query,
                             const TrackTap& tap) {
  const SampleFilter filter(inquiry, segment, query);
  if (filter.event() == nullptr) return;
  const SlotRange recorded = slots_of(segment.span);
  for (const CpuId cpu : segment.header().cpus) {
    if (const auto row = row_of(cpu)) {
      for (uint8_t& flags : std::span(flags_).subspan((*row * stride_) + recorded.first, recorded.size()))
        flags = flags != 0 ? flags : (stretch_.samples_idle ? flag_bit(TickFlag::missed) : kIdleFlags);
    }
  }
  const auto dictionary = inquiry.dictionary(segment, query.span.end, query.shows_interpreter);
  const StretchNames::Part& part = names_->part_of(dictionary);
  stack_uses_.resize(names_->stacks());
  thread_uses_.resize(names_->threads().size());
  const std::span<const uint32_t> threads = part.threads;
  const bool is_filtered = query.filters_samples();
  const SlotGrid grid{segment.clock.to_mono(stretch_.span.start),
                      1 / static_cast<double>(stretch_.period.count()), step_ / stretch_.period,
                      static_cast<int64_t>(slots_)};
  std::vector<int64_t> latest(cpus_.size(), -1);
  std::vector<BusySlot> busy;
  std::vector<TickResampler> resamplers(cpus_.size());
  const TrackVisitor tapped = tap_if_whole(tap, segment, stretch_.span);
  filter.read_tracks([&](const Track& track) {
    if (tapped) tapped(track);
    const auto row = row_of(track.cpu);
    if (!row) return;
    const std::span<const Sample> samples = resamplers[*row].ticks_of(track, *filter.event());
    busy.resize(std::max(busy.size(), samples.size() + 1));
    BusyTick* const ticks = ticks_.get() + (*row * stride_);
    // A block touches a little of every row, which is more streams than the processor follows by itself.
    const auto next = static_cast<size_t>(latest[*row] + 1) / static_cast<size_t>(grid.ticks_in_slot);
    for (size_t slot = next; slot < std::min(next + samples.size(), stride_); slot += 8)
      __builtin_prefetch(ticks + slot, 1);
    const auto busy_slots = flag_slots(samples, grid, is_filtered ? &filter : nullptr, latest[*row],
                                       &flags_[*row * stride_], busy.data());

    const size_t stacks = dictionary->leaf.size();
    const uint32_t first_stack = part.first_stack;
    const unsigned slice_shift = slice_shift_;
    for (const auto& [slot, sample] : busy_slots) {
      const BusyTick tick{
          index_of(sample->stack) < stacks ? first_stack + static_cast<uint32_t>(sample->stack) : 0,
          threads[std::min(index_of(sample->thread), threads.size() - 1)]};
      ticks[slot] = tick;
      stack_uses_[tick.stack] += {uint64_t{1} << (slot >> slice_shift), 1};
      ThreadUse& use = thread_uses_[tick.thread];
      use = {use.ticks + 1, std::min(use.first, slot), std::max(use.last, slot), tick.stack};
    }
  });
}

void TickTable::apply_gaps(const Inquiry& inquiry) {
  for (const WallGap& gap : inquiry.gaps(stretch_.span)) {
    const auto row = row_of(gap.cpu);
    if (!row) continue;
    const SlotRange slots = slots_of({gap.span.start - step_, gap.span.end + step_});
    for (uint8_t& flags : std::span(flags_).subspan((*row * stride_) + slots.first, slots.size())) {
      if (flags == flag_bit(TickFlag::missed) || flags == kIdleFlags)
        flags = gap.reason == GapReason::asleep ? kIdleFlags : 0;
    }
  }
}

void TickTable::judge_stacks() {
  std::vector<Use> uses(names_->functions());
  for (const auto& [dictionary, first_stack, functions, threads] : names_->parts()) {
    node_uses_.assign(functions.size(), {});
    for (size_t stack = 0; stack < dictionary->leaf.size(); ++stack)
      node_uses_[index_of(dictionary->leaf[stack])] += stack_uses_[first_stack + stack];
    for (size_t node = functions.size() - 1; node >= kRootNodes; --node) {
      if (node_uses_[node].ticks == 0) continue;
      node_uses_[index_of(dictionary->parent[node])] += node_uses_[node];
      uses[functions[node]] += node_uses_[node];
    }
  }
  // Rare: in far fewer slices than as many ticks would fill by chance.
  const auto slices = static_cast<double>(((slots_ - 1) >> slice_shift_) + 1);
  std::vector<uint8_t> is_rare(uses.size());
  std::ranges::transform(uses, is_rare.begin(), [slices](const Use& use) {
    return use.ticks >= 8 &&
           2.5 * std::popcount(use.slices) <= -slices * std::expm1(-static_cast<double>(use.ticks) / slices);
  });
  for (const auto& [dictionary, first_stack, functions, threads] : names_->parts()) {
    std::vector<uint8_t> passes(functions.size());
    for (size_t node = kRootNodes; node < passes.size(); ++node)
      passes[node] = passes[index_of(dictionary->parent[node])] | is_rare[functions[node]];
    for (size_t stack = 0; stack < dictionary->leaf.size(); ++stack) {
      const size_t leaf = index_of(dictionary->leaf[stack]);
      traits_[first_stack + stack] = {functions[leaf] & 0x7fffffff, passes[leaf] & 1U};
    }
  }
}

bool TickTable::read(const Inquiry& inquiry, const Query& query, const SampledStretch& stretch,
                     const TrackTap& tap) {
  stretch_ = stretch;
  step_ = stretch.period * std::max<int64_t>(1, std::llround(ratio(10ms, stretch.period)));
  slots_ = slots_of(stretch.span).end;
  stride_ = (slots_ + 63) / 64 * 64;
  slice_shift_ = static_cast<unsigned>(std::bit_width((slots_ - 1) / 64));
  cpus_ = cpus_worth_a_row(inquiry, query, stretch.span, slots_);
  if (cpus_.empty()) return false;
  flags_.assign(cpus_.size() * stride_, 0);
  if (room_for_ticks_ < flags_.size())
    ticks_ = std::make_unique_for_overwrite<BusyTick[]>(room_for_ticks_ = flags_.size());
  names_ = std::make_shared<StretchNames>();
  stack_uses_.assign(1, {});
  thread_uses_.assign(1, {});
  Query on_all_cpus = query;
  on_all_cpus.cpus.clear();
  on_all_cpus.span = stretch.span;
  for (const Segment& segment : inquiry.recording.segments()) {
    if (segment.span.overlaps(stretch.span))
      inquiry.read_segment(segment, [&] { read_segment(inquiry, segment, on_all_cpus, tap); });
  }
  apply_gaps(inquiry);
  traits_.assign(stack_uses_.size(), {});
  return true;
}

}  // namespace corescope
