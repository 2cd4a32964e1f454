#include "formats/segment/counters_section.h"

#include <algorithm>
#include <bit>

#include "formats/segment/fields.h"
#include "formats/segment/framing.h"

namespace corescope {
namespace {

constexpr uint8_t kIsCompressed = 1;
constexpr uint8_t kHasDefinitions = 2;
constexpr uint32_t kUnwantedSeries = ~1U;
constexpr uint32_t kUndefinedSeries = ~0U;
/// Bounds a reader's memory, whatever a file claims.
constexpr size_t kMaxSeries = size_t{1} << 21;

int64_t milliseconds_of(MonoTime time) { return time.time_since_epoch() / 1ms; }

}  // namespace

uint64_t CountersEncoder::string_id(const std::string& text) {
  const auto [entry, added] = strings_.try_emplace(text, strings_.size());
  if (added) {
    ++new_strings_.count;
    new_strings_.bytes.string(text);
  }
  return entry->second;
}

uint32_t CountersEncoder::series_id(const Series& series) {
  const auto [entry, added] = series_.try_emplace(series, static_cast<uint32_t>(series_.size()));
  if (!added) return entry->second;
  if (series_.size() >= kMaxSeries)
    throw Error("there are more than {} counters; select a shorter time", kMaxSeries);
  ++new_series_.count;
  write_id(new_series_.bytes, series.metric);
  new_series_.bytes.varint(series.cpu == kUnknownCpu ? 0 : index_of(series.cpu) + 1);
  new_series_.bytes.varint(string_id(series.subject));
  new_series_.bytes.varint(string_id(series.detail));
  return entry->second;
}

uint64_t CountersEncoder::set_id(MetricSet set) {
  const auto [entry, added] = sets_.try_emplace(set, sets_.size());
  if (!added) return entry->second;
  ++new_sets_.count;
  new_sets_.bytes.varint(set.count());
  for (size_t metric = 0; metric < kMetrics; ++metric) {
    if (set[metric]) new_sets_.bytes.varint(metric);
  }
  return entry->second;
}

std::vector<CountersEncoder::Code> CountersEncoder::changes_in(const Reading& reading) {
  std::vector<Code> codes;
  decltype(held_) now;
  for (const auto& [series, number, text] : reading.values) {
    const bool is_complete = reading.complete[index_of(series.metric)];
    if (is_complete && is_growth(series.metric) && number == 0U) continue;
    const uint64_t code = !number ? 0 : (is_text(series.metric) ? string_id(text) : *number) + 1;
    if (!is_complete || is_growth(series.metric)) {
      codes.emplace_back(series_id(series), code);
    } else if (code != 0) {
      now[index_of(series.metric)][series_id(series)] = code;
    }
  }
  for (size_t metric = 0; metric < kMetrics; ++metric) {
    if (!reading.complete[metric] || now[metric] == held_[metric]) continue;
    for (const auto& [id, code] : now[metric]) {
      if (const auto held = held_[metric].extract(id); !held || held.mapped() != code)
        codes.emplace_back(id, code);
    }
    for (const auto& [id, code] : held_[metric]) codes.emplace_back(id, 0);
    held_[metric] = std::move(now[metric]);
  }
  std::ranges::stable_sort(codes, {}, &Code::first);
  codes.erase(std::ranges::unique(codes, {}, &Code::first).begin(), codes.end());
  return codes;
}

std::string CountersEncoder::encode(std::span<const Reading> readings, MonoTime block_start,
                                    Compressor& compressor) {
  ByteWriter body;
  body.varint(readings.size());
  int64_t previous = milliseconds_of(block_start);
  for (const Reading& reading : readings) {
    const std::vector<Code> codes = changes_in(reading);
    const int64_t start = milliseconds_of(reading.span.start);
    body.varint(set_id(reading.complete));
    body.signed_varint(start - std::exchange(previous, start));
    body.varint(static_cast<uint64_t>(std::max<int64_t>(0, milliseconds_of(reading.span.end) - start)));
    ByteWriter values;
    if (!codes.empty()) {
      const uint32_t first = codes.front().first;
      std::string present(((codes.back().first - first) / 8) + 1, '\0');
      for (const auto& [id, code] : codes) {
        char& byte = present[(id - first) / 8];
        byte = static_cast<char>(byte | (1 << ((id - first) % 8)));
      }
      values.varint(first);
      values.string(present);
      for (const auto& [id, code] : codes) values.varint(code);
    }
    body.string(values.view());
  }

  const bool defines = new_strings_.count + new_series_.count + new_sets_.count != 0;
  ByteWriter plain;
  for (const auto& [added, size] : {std::pair{&new_strings_, strings_.size()},
                                    {&new_series_, series_.size()},
                                    {&new_sets_, sets_.size()}}) {
    if (!defines) break;
    plain.varint(size - added->count);
    plain.varint(std::exchange(added->count, 0));
    plain.bytes(added->bytes.take());
  }
  plain.bytes(body.view());
  // A frame's own bytes outweigh what it saves on a small machine's second.
  constexpr size_t kWorthTrying = 128;
  const std::string packed = plain.size() < kWorthTrying ? "" : compressor.frame(plain.view());
  const bool compressed = !packed.empty() && packed.size() < plain.size();
  return static_cast<char>((compressed ? kIsCompressed : 0) | (defines ? kHasDefinitions : 0)) +
         (compressed ? packed : plain.take());
}

CountersDecoder::CountersDecoder(MetricSet wanted, MonoInterval span) : wanted_(wanted), span_(span) {
  for (const MetricRow& row : kMetricTable) lasting_[index_of(row.value)] = !is_growth(row.value);
}

void CountersDecoder::read_definitions(ByteReader& in) {
  uint64_t next = in.varint();
  for (size_t left = in.count(); left > 0; --left) strings_[next++] = in.string();
  const uint64_t first = in.varint_below(kMaxSeries);
  if (first < places_.size()) ByteReader::fail("a counter is defined twice");
  places_.resize(first, kUndefinedSeries);
  for (size_t left = in.count(); left > 0; --left) {
    const uint64_t metric = in.varint();
    const uint64_t cpu = in.varint_below(kMaxCpus);
    const auto subject = strings_.find(in.varint());
    const auto detail = strings_.find(in.varint());
    const bool is_used =
        metric < kMetrics && wanted_[metric] && subject != strings_.end() && detail != strings_.end();
    places_.push_back(is_used ? static_cast<uint32_t>(series_.size()) : kUnwantedSeries);
    if (is_used)
      series_.push_back({id_at<Metric>(metric), cpu == 0 ? kUnknownCpu : id_at<CpuId>(cpu - 1),
                         subject->second, detail->second});
  }
  next = in.varint();
  for (size_t left = in.count(); left > 0; --left) {
    MetricSet& set = sets_[next++];
    for (size_t members = in.count(); members > 0; --members) {
      if (const uint64_t metric = in.varint(); metric < kMetrics) set.set(metric);
    }
  }
}

void CountersDecoder::take(size_t id, uint64_t code) {
  StoredValue value{static_cast<uint32_t>(id), &series_[places_[id]],
                    code == 0 ? std::nullopt : std::optional(code - 1)};
  if (is_text(value.series->metric)) {
    const auto text = strings_.find(code - 1);
    if (text == strings_.end()) return;
    value.text = &text->second;
  }
  reading_.values.push_back(value);
}

void CountersDecoder::read_values(ByteReader in, bool is_visited) {
  if (in.at_end()) return;
  const MetricSet complete = reading_.complete;
  size_t base = in.varint_below(kMaxSeries);
  for (const char byte : in.string()) {
    for (unsigned bits = static_cast<uint8_t>(byte); bits != 0; bits &= bits - 1) {
      const size_t id = base + static_cast<size_t>(std::countr_zero(bits));
      const uint64_t code = in.varint();
      // Its definition was in a section that is damaged, so silence no longer means zero.
      const uint32_t place = id < places_.size() ? places_[id] : kUndefinedSeries;
      if (place == kUndefinedSeries) reading_.complete.reset();
      if (place >= kUnwantedSeries) continue;
      if (const Metric metric = series_[place].metric; is_growth(metric) || !complete[index_of(metric)]) {
        if (is_visited) take(id, code);
      } else if (code == 0) {
        held_.erase(static_cast<uint32_t>(id));
      } else {
        held_[static_cast<uint32_t>(id)] = code;
      }
    }
    base += 8;
  }
}

void CountersDecoder::decode(std::string_view section, MonoTime block_start, const ReadingVisitor& visit) {
  thread_local Decompressor decompressor;
  ByteReader in(section);
  const auto flags = in.fixed<uint8_t>();
  std::string unpacked;
  if ((flags & kIsCompressed) != 0)
    in = ByteReader(unpacked = decompressor.frame(in.rest(), kMaxSectionBytes));
  if ((flags & kHasDefinitions) != 0) read_definitions(in);
  constexpr uint64_t kLastMillisecond = kMaxTime / 1ms;
  auto start = static_cast<uint64_t>(milliseconds_of(block_start));
  for (size_t left = in.count(); left > 0; --left) {
    const auto set = sets_.find(in.varint());
    start += static_cast<uint64_t>(in.signed_varint());
    if (start >= kLastMillisecond) ByteReader::fail("a reading's time is out of range");
    reading_.span.start = MonoTime(static_cast<int64_t>(start) * 1ms);
    reading_.span.end =
        reading_.span.start + static_cast<int64_t>(in.varint_below(kLastMillisecond - start)) * 1ms;
    reading_.complete = set == sets_.end() ? MetricSet() : set->second & wanted_;
    reading_.values.clear();
    const bool is_visited = reading_.span.overlaps(span_);
    const ByteReader values(in.string());
    if (is_visited || (reading_.complete & lasting_).any()) read_values(values, is_visited);
    if (!is_visited) continue;
    for (const auto& [id, code] : held_) {
      if (reading_.complete[index_of(series_[places_[id]].metric)]) take(id, code);
    }
    if (reading_.complete.any() || !reading_.values.empty()) visit(reading_);
  }
}

}  // namespace corescope
