#include "formats/segment/event_sections.h"

#include <absl/container/flat_hash_map.h>

#include "formats/segment/fields.h"

namespace corescope {

std::string encode_marks(std::span<const Mark> marks) {
  ByteWriter out;
  out.varint(marks.size());
  for (const Mark& mark : marks) {
    write_nanos(out, mark.time.time_since_epoch());
    write_id(out, mark.source);
    out.varint(mark.level);
    out.string(mark.text);
  }
  return out.take();
}

std::vector<Mark> decode_marks(std::string_view bytes) {
  constexpr uint64_t kLeastGraveLevel = 7;
  ByteReader in(bytes);
  std::vector<Mark> marks;
  for (size_t left = in.count(); left > 0; --left) {
    Mark& mark = marks.emplace_back();
    mark.time = MonoTime(read_nanos(in));
    mark.source = stored_value(in.varint(), kMarkSourceTable, MarkSource::other);
    mark.level = static_cast<uint8_t>(std::min(in.varint(), kLeastGraveLevel));
    mark.text = in.string();
  }
  return marks;
}

std::string encode_intervals(std::span<const TraceInterval> intervals) {
  absl::flat_hash_map<std::pair<int32_t, std::string>, size_t> owners;
  ByteWriter names;
  std::array<ByteWriter, 4> columns;
  int64_t previous = 0;
  for (const TraceInterval& interval : intervals) {
    const auto [owner, added] = owners.try_emplace({interval.number, interval.name}, owners.size());
    if (added) {
      names.signed_varint(interval.number);
      names.string(interval.name);
    }
    const int64_t end = interval.span.end.time_since_epoch() / 1us;
    columns[0].varint((index_of(interval.cpu) << 5) | (index_of(interval.kind) << 1) |
                      (interval.is_open ? 1 : 0));
    columns[1].varint(owner->second);
    columns[2].signed_varint(end - std::exchange(previous, end));
    columns[3].varint(
        static_cast<uint64_t>(std::max<int64_t>(0, end - (interval.span.start.time_since_epoch() / 1us))));
  }
  ByteWriter out;
  out.varint(owners.size());
  out.bytes(names.view());
  out.varint(intervals.size());
  for (const ByteWriter& column : columns) out.string(column.view());
  return out.take();
}

std::vector<TraceInterval> decode_intervals(std::string_view bytes) {
  constexpr size_t kLongestName = 256;
  ByteReader in(bytes);
  std::vector<std::pair<int32_t, std::string_view>> owners(in.count());
  for (auto& [number, name] : owners) {
    number = static_cast<int32_t>(in.signed_varint());
    name = in.string().substr(0, kLongestName);
  }
  size_t left = in.count();
  std::array columns{ByteReader(in.string()), ByteReader(in.string()), ByteReader(in.string()),
                     ByteReader(in.string())};
  std::vector<TraceInterval> intervals;
  for (uint64_t end = 0; left > 0; --left) {
    const uint64_t code = columns[0].varint_below(uint64_t{kMaxCpus} << 5);
    const auto& [number, name] = owners[columns[1].varint_below(owners.size())];
    end += static_cast<uint64_t>(columns[2].signed_varint());
    if (end >= static_cast<uint64_t>(kMaxTime / 1us)) ByteReader::fail("an interval's time is out of range");
    const MonoTime last(static_cast<int64_t>(end) * 1us);
    const MonoTime first = last - static_cast<int64_t>(columns[3].varint_below(end + 1)) * 1us;
    if (const uint64_t kind = code >> 1 & 15; kind < kTraceKindTable.size()) {
      intervals.push_back({id_at<TraceKind>(kind),
                           id_at<CpuId>(code >> 5),
                           {first, last},
                           number,
                           std::string(name),
                           (code & 1) != 0});
    }
  }
  return intervals;
}

}  // namespace corescope
