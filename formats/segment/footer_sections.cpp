#include "formats/segment/footer_sections.h"

#include "formats/segment/fields.h"

namespace corescope {
namespace {

void write_counts(ByteWriter& out, std::span<const uint64_t> counts) {
  out.varint(counts.size());
  for (const uint64_t count : counts) out.varint(count);
}

/// An earlier release wrote fewer, and a later one may write more.
void read_counts(ByteReader& in, std::span<uint64_t> counts) {
  for (size_t place = 0, stored = in.count(); place < stored; ++place) {
    const uint64_t count = in.varint();
    if (place < counts.size()) counts[place] = count;
  }
}

/// A row has columns for these kinds, however many a release knows. Those of a later kind follow the rows.
constexpr size_t kKindsInRows = 5;
constexpr auto kBucketColumns = std::array{&SummaryBucket::samples, &SummaryBucket::peak};

}  // namespace

std::string encode_index(std::span<const BlockPlace> blocks) {
  ByteWriter out;
  out.varint(blocks.size());
  BlockPlace previous;
  for (const BlockPlace& block : blocks) {
    out.varint(block.offset - previous.offset);
    write_nanos(out, block.span.start - previous.span.end);
    write_nanos(out, block.span.length());
    previous = block;
  }
  return out.take();
}

std::vector<BlockPlace> decode_index(std::string_view bytes) {
  ByteReader in(bytes);
  std::vector<BlockPlace> blocks;
  BlockPlace block;
  for (size_t left = in.count(); left > 0; --left) {
    const uint64_t distance = in.varint_below(UINT64_MAX - block.offset);
    // One block that was listed many times would be read as many times.
    if (distance == 0) ByteReader::fail("the index lists a block twice");
    block.offset += distance;
    block.span.start = block.span.end + read_nanos(in, kMaxTime - block.span.end.time_since_epoch());
    block.span.end = block.span.start + read_nanos(in, kMaxTime - block.span.start.time_since_epoch());
    blocks.push_back(block);
  }
  return blocks;
}

std::string encode_totals(const Totals& totals) {
  ByteWriter out;
  write_counts(out, totals.by_kind);
  write_counts(out, totals.by_stack_end);
  write_counts(out, totals.by_event);
  return out.take();
}

Totals decode_totals(std::string_view bytes) {
  ByteReader in(bytes);
  Totals totals;
  read_counts(in, totals.by_kind);
  read_counts(in, totals.by_stack_end);
  for (size_t left = in.count(); left > 0; --left) totals.by_event.push_back(in.varint());
  return totals;
}

std::string encode_summary(const Summary& summary) {
  ByteWriter out;
  write_nanos(out, summary.step);
  out.varint(summary.rows.size());
  for (const SummaryRow& row : summary.rows) {
    write_id(out, row.cpu);
    write_id(out, row.event);
    out.signed_varint(row.start.time_since_epoch() / summary.step);
    out.varint(row.buckets.size());
    for (const auto column : kBucketColumns) {
      for (size_t kind = 0; kind < kKindsInRows; ++kind) {
        for (const SummaryBucket& bucket : row.buckets) out.varint((bucket.*column)[kind]);
      }
    }
  }
  return out.take();
}

Summary decode_summary(std::string_view bytes) {
  ByteReader in(bytes);
  Summary summary;
  summary.step = read_nanos(in, 24h);
  if (summary.step < 1ms) ByteReader::fail("a summary's step is too short");
  const int64_t last_bucket = kMaxTime / summary.step;
  for (size_t left = in.count(); left > 0; --left) {
    SummaryRow& row = summary.rows.emplace_back();
    row.cpu = read_id<CpuId>(in, kMaxCpus);
    row.event = read_id<EventId>(in, UINT32_MAX);
    const int64_t first = in.signed_varint();
    const auto count = static_cast<int64_t>(in.varint_below((in.remaining() / (2 * kKindsInRows)) + 1));
    if (first < -last_bucket || first > last_bucket - count)
      ByteReader::fail("a summary's time is out of range");
    row.start = WallTime(first * summary.step);
    row.buckets.resize(static_cast<size_t>(count));
    for (const auto column : kBucketColumns) {
      for (size_t kind = 0; kind < kKindsInRows; ++kind) {
        for (SummaryBucket& bucket : row.buckets) (bucket.*column)[kind] = static_cast<uint32_t>(in.varint());
      }
    }
  }
  return summary;
}

}  // namespace corescope
