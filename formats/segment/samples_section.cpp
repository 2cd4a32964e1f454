#include "formats/segment/samples_section.h"

#include <ranges>
#include <utility>

#include "formats/segment/fields.h"

namespace corescope {
namespace {

constexpr unsigned kKindBits = 3;
constexpr uint64_t kIdLimit = uint64_t{1} << 32;

/// Predicts each time from the period. Both sides run it, so rounding errors never add up.
class TickGrid {
 public:
  TickGrid(MonoInterval span, Nanos period, Nanos unit)
      : due_(span.start), last_(span.start), latest_(span.end - 1ns), period_(period), unit_(unit) {}

  int64_t residue_of(MonoTime time) const {
    const Nanos error = time - due_;
    // A timer's usual jitter then costs nothing.
    if (anchored_ && std::chrono::abs(error) < unit_) return 0;
    return (error + (error < 0ns ? -unit_ / 2 : unit_ / 2)) / unit_;
  }

  MonoTime advance(int64_t residue) {
    int64_t correction = 0;
    if (__builtin_mul_overflow(residue, unit_.count(), &correction) || correction > kMaxTime.count() ||
        correction < -kMaxTime.count()) {
      ByteReader::fail("a sample's time is out of range");
    }
    last_ = std::clamp(due_ + Nanos(correction), last_, latest_);
    // One late tick does not move those after it.
    const bool on_grid = std::exchange(anchored_, true) && std::chrono::abs(last_ - due_) < period_ / 2;
    due_ = (on_grid ? due_ : last_) + period_;
    return last_;
  }

  /// The same for as many residues of 0 as it can take at once, which it returns.
  size_t advance_on_time(std::span<Sample> samples) {
    if (due_ < last_) return 0;
    MonoTime due = due_;
    size_t count = 0;
    for (const auto [period, latest] = std::pair(period_, latest_); count < samples.size() && due <= latest;
         due += period)
      samples[count++].time = due;
    if (count != 0) std::tie(last_, due_) = std::pair(due - period_, due);
    return count;
  }

 private:
  bool anchored_ = false;
  MonoTime due_;
  MonoTime last_;
  MonoTime latest_;
  Nanos period_;
  Nanos unit_;
};

void write_columns(Track& track, TickGrid grid, size_t known_stacks, bool own_weights, ByteWriter& out) {
  for (Sample& sample : track.samples) {
    const int64_t residue = grid.residue_of(sample.time);
    out.signed_varint(residue);
    sample.time = grid.advance(residue);
  }
  for (const Sample& sample : track.samples)
    out.varint((index_of(sample.thread) << kKindBits) | index_of(sample.kind));
  for (const Sample& sample : track.samples) {
    out.varint(index_of(sample.stack) < known_stacks ? index_of(sample.stack) + 1 : 0);
  }
  size_t expected = known_stacks;
  for (const Sample& sample : track.samples) {
    if (index_of(sample.stack) < known_stacks) continue;
    out.signed_varint(static_cast<int64_t>(index_of(sample.stack) - expected));
    expected = index_of(sample.stack) + 1;
  }
  if (!own_weights) return;
  for (const Sample& sample : track.samples) out.varint(sample.weight);
}

/// The bytes that `count` of them take; all, if there are fewer.
size_t length_of_varints(std::string_view bytes, size_t count) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  size_t length = 0;
  for (uint64_t word = 0; count >= sizeof word && bytes.size() - length >= sizeof word;
       length += sizeof word) {
    std::memcpy(&word, &bytes[length], sizeof word);
    count -= (~word >> 7 & kOnes) * kOnes >> 56;
  }
  for (; count > 0 && length < bytes.size(); ++length)
    count -= static_cast<uint8_t>(bytes[length]) < 0x80 ? 1 : 0;
  return length;
}

size_t leading_zero_bytes(std::string_view bytes) {
  size_t length = 0;
  for (uint64_t word = 0; bytes.size() - length >= sizeof word; length += sizeof word) {
    std::memcpy(&word, &bytes[length], sizeof word);
    if (word != 0) break;
  }
  return std::min(bytes.find_first_not_of('\0', length), bytes.size());
}

constexpr StackId kNewStack{~0U};

struct IdColumns {
  ByteReader rest;
  size_t new_stacks = 0;
  uint64_t highest_kind = 0;
};

/// Two columns at a time, since each number must wait for the length of the one before it. It is not inlined,
/// so that all it uses stays in registers.
[[gnu::noinline]] IdColumns read_ids(ByteReader threads, uint64_t weight, std::span<Sample> samples) {
  ByteReader stacks = threads;
  stacks.bytes(length_of_varints(stacks.rest(), samples.size()));
  size_t new_stacks = 0;
  uint64_t highest_kind = 0;
  for (Sample& sample : samples) {
    const uint64_t thread = threads.mixed_varint();
    const uint64_t stack = stacks.mixed_varint();
    const uint64_t kind = thread & ((1U << kKindBits) - 1);
    if (((thread >> kKindBits) | stack) >= kIdLimit) ByteReader::fail("a number is out of range");
    highest_kind = std::max(highest_kind, kind);
    sample.kind = id_at<SampleKind>(kind);
    sample.thread = id_at<ThreadId>(thread >> kKindBits);
    sample.stack = id_at<StackId>(stack - 1);
    sample.weight = weight;
    new_stacks += stack == 0 ? 1 : 0;
  }
  return {stacks, new_stacks, highest_kind};
}

/// False if some kind is unknown.
bool read_columns(ByteReader columns, TickGrid grid, uint64_t known_stacks, uint64_t weight, Track& track) {
  track.samples.resize(columns.count());
  for (std::span<Sample> rest = track.samples; !rest.empty();) {
    rest.front().time = grid.advance(columns.signed_varint());
    rest = rest.subspan(1);
    const size_t on_time =
        grid.advance_on_time(rest.first(leading_zero_bytes(columns.rest().substr(0, rest.size()))));
    columns.bytes(on_time);
    rest = rest.subspan(on_time);
  }
  auto [in, new_stacks, highest_kind] = read_ids(columns, weight, track.samples);
  uint64_t expected = known_stacks;
  for (auto sample = track.samples.begin(); new_stacks > 0; ++sample) {
    if (sample->stack != kNewStack) continue;
    --new_stacks;
    expected += static_cast<uint64_t>(in.signed_varint());
    sample->stack = id_at<StackId>(expected++);
  }
  if (weight == 0) {
    for (Sample& sample : track.samples) sample.weight = in.varint();
  }
  return highest_kind < kSampleKinds;
}

void drop_unknown_kinds(Track& track, Nanos period, std::vector<Gap>& gaps) {
  const auto is_unknown = [](const Sample& sample) { return index_of(sample.kind) >= kSampleKinds; };
  for (const Sample& sample : track.samples | std::views::filter(is_unknown))
    add_gap(gaps, {track.cpu, GapReason::other, {sample.time, sample.time + std::max(period, 1ns)}, 1});
  std::erase_if(track.samples, is_unknown);
}

}  // namespace

std::string encode_samples(Block& block, const SegmentHeader& header, size_t known_stacks) {
  ByteWriter out;
  ByteWriter columns;
  out.varint(known_stacks);
  out.varint(block.tracks.size());
  for (Track& track : block.tracks) {
    uint64_t weight = track.samples.empty() ? 0 : track.samples.front().weight;
    if (std::ranges::any_of(track.samples, [&](const Sample& s) { return s.weight != weight; })) weight = 0;
    const TickGrid grid(block.span, header.events[index_of(track.event)].period, header.time_unit);
    columns.clear();
    columns.varint(track.samples.size());
    write_columns(track, grid, known_stacks, weight == 0, columns);
    write_id(out, track.cpu);
    write_id(out, track.event);
    out.varint(weight);
    out.string(columns.view());
  }
  return out.take();
}

std::vector<Gap> decode_samples(std::string_view bytes, MonoInterval span, const SegmentHeader& header,
                                const TrackFilter& wanted, const TrackVisitor& visit) {
  if (span.empty()) ByteReader::fail("a block of no length holds samples");
  ByteReader in(bytes);
  const uint64_t known_stacks = in.varint();
  Track track;
  std::vector<Gap> unknown;
  for (size_t left = in.count(); left > 0; --left) {
    track.cpu = read_id<CpuId>(in, kMaxCpus);
    track.event = read_id<EventId>(in, header.events.size());
    const uint64_t weight = in.varint();
    const ByteReader columns(in.string());
    if (!wanted(track.cpu, track.event)) continue;
    const Nanos period = header.events[index_of(track.event)].period;
    if (!read_columns(columns, TickGrid(span, period, header.time_unit), known_stacks, weight, track))
      drop_unknown_kinds(track, period, unknown);
    visit(track);
  }
  return unknown;
}

namespace {

/// Gaps and degradations are stored alike: a CPU, why, when, and a number of samples.
template <class Entry>
std::string encode_stretches(std::span<const Entry> entries) {
  ByteWriter out;
  out.varint(entries.size());
  for (const auto& [cpu, why, span, samples] : entries) {
    write_id(out, cpu);
    write_id(out, why);
    write_nanos(out, span.start.time_since_epoch());
    write_nanos(out, span.length());
    out.varint(samples);
  }
  return out.take();
}

template <class Entry, class ReadWhy>
std::vector<Entry> decode_stretches(std::string_view bytes, const ReadWhy& read_why) {
  ByteReader in(bytes);
  std::vector<Entry> entries;
  for (size_t left = in.count(); left > 0; --left) {
    auto& [cpu, why, span, samples] = entries.emplace_back();
    cpu = read_id<CpuId>(in, kMaxCpus);
    why = read_why(in);
    span.start = MonoTime(read_nanos(in));
    span.end = span.start + read_nanos(in, kMaxTime - span.start.time_since_epoch());
    samples = in.varint();
  }
  return entries;
}

}  // namespace

std::string encode_gaps(std::span<const Gap> gaps) { return encode_stretches(gaps); }

std::vector<Gap> decode_gaps(std::string_view bytes) {
  return decode_stretches<Gap>(
      bytes, [](ByteReader& in) { return stored_value(in.varint(), kGapReasonTable, GapReason::other); });
}

std::string encode_degradations(std::span<const Degradation> list) { return encode_stretches(list); }

std::vector<Degradation> decode_degradations(std::string_view bytes) {
  return decode_stretches<Degradation>(bytes, [](ByteReader& in) {
    return stored_value(in.varint(), kDegradationCauseTable, DegradationCause::other);
  });
}

}  // namespace corescope
