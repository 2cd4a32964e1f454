#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "analysis/import/readers.h"
#include "formats/bytes/file.h"
#include "formats/import/series_csv.h"
#include "formats/import/sysstat_log.h"
#include "formats/segment/segment_encoder.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

/// These files have no clock but the wall's.
MonoInterval as_mono(WallInterval span) { return ClockPair{}.to_mono(span); }

/// Makes segments of counters alone.
class ReadingAssembler {
 public:
  ReadingAssembler(ImportRun& run, const std::string& source)
      : facts{{"source", std::string(base_name(source))}, {"writer", "corescope " CORESCOPE_VERSION}},
        run_(run) {}

  /// Valid until the next call.
  Reading& reading_for(MonoInterval span) {
    if (span.start < MonoTime() || span.end > MonoTime(kMaxTime - 1h))
      throw MalformedData("a time in it is outside the years 1970 to 2096; correct that");
    if (!readings_.empty() && readings_.back().span == span) return readings_.back();
    // A segment's time counts as recorded, so a break ends it.
    constexpr size_t kMostValues = 150'000;
    if (!readings_.empty()) {
      const Reading& last = readings_.back();
      values_ += last.values.size() + 1;
      if (values_ > kMostValues || span.start < last.span.end ||
          (!cpus.empty() && span.start > last.span.end + 1s))
        flush();
    }
    return readings_.emplace_back(Reading{span, {}, {}});
  }

  void flush() {
    if (readings_.empty()) return;
    MonoTime reached = readings_.front().span.start;
    SegmentEncoder encoder({run_.options.first_sequence + run_.segments.size(),
                            !facts.contains("undated"),
                            {reached, ClockPair{}.to_wall(reached)},
                            1ms,
                            {cpus.begin(), cpus.end()},
                            {},
                            facts});
    const File& file = run_.segments.emplace_back(temporary_file());
    const DictionaryBuilder no_names;
    for (auto next = readings_.begin(); next != readings_.end();) {
      Block block{{reached, reached}, {}, {}, {{}, std::exchange(marks, {}), {}}};
      do {
        reached = block.span.end = next->span.end;
        block.side.readings.push_back(std::move(*next));
      } while (++next != readings_.end() && next->span.end < block.span.start + 10s);
      append_to_temporary(file, encoder.encode(std::move(block), no_names));
    }
    append_to_temporary(file, encoder.seal());
    readings_.clear();
    values_ = 0;
  }

  std::map<std::string, std::string> facts;
  std::set<CpuId> cpus;
  std::vector<Mark> marks;

 private:
  ImportRun& run_;
  std::vector<Reading> readings_;
  size_t values_ = 0;
};

/// False for a row that no CPU could have produced, which is what a counter that ran backwards gives.
bool add_row(const SysstatRow& row, Reading& reading) {
  const double seconds = to_seconds(reading.span.length());
  const bool is_times = is_cpu_share(row.values.front().first.metric);
  double sum = 0;
  bool is_sound = true;
  for (const auto& [series, value] : row.values) {
    sum += value;
    is_sound = is_sound && value >= 0 && value <= (is_times ? 101 : 1e10);
    reading.complete.set(index_of(series.metric));
  }
  // An offline CPU is printed as zeros.
  if (is_times && is_sound && sum == 0) return true;
  is_sound = is_sound && (!is_times || (sum > 50 && sum < 150));
  for (auto [series, value] : row.values) {
    series.cpu = row.cpu;
    const double scale = is_growth(series.metric) ? seconds * (is_times ? 100 : 1) : 1;
    if (value != 0 || !is_sound || !is_growth(series.metric))
      reading.add(std::move(series),
                  is_sound ? std::optional<uint64_t>(std::llround(value * scale)) : std::nullopt);
  }
  if (is_times && is_sound) reading.add({Metric::cpu_total, row.cpu}, std::llround(seconds * 10'000));
  return is_sound;
}

}  // namespace

void import_sysstat(InputStream& input, bool is_json, const std::string& source, ImportRun& run,
                    const NoteSink& warn) {
  const ImportOptions& options = run.options;
  const size_t earlier = run.segments.size();
  ReadingAssembler out(run, source);
  FaultyLines unread;
  FaultyLines unsound;
  StrayTimes stray_times;
  // The row of all CPUs stands in only where no other follows it.
  std::optional<SysstatRow> all_cpus;
  bool has_each_cpu = false;
  const auto store = [&](const SysstatRow& row) {
    stray_times.add(as_mono(row.span).end);
    if (row.span.empty()) out.facts["since_boot"] = "yes";
    Reading& reading =
        out.reading_for(as_mono({row.span.empty() ? row.span.end - 1s : row.span.start, row.span.end}));
    if (row.cpu != kUnknownCpu || row.is_all_cpus) out.cpus.insert(row.cpu);
    if (!add_row(row, reading)) unsound.add(input.line_number());
  };
  const auto take = [&](const SysstatRow& row) {
    if (row.values.empty()) return;
    has_each_cpu = has_each_cpu || (row.cpu != kUnknownCpu && is_cpu_share(row.values.front().first.metric));
    if (const auto held = std::exchange(all_cpus, std::nullopt); held && !has_each_cpu) store(*held);
    if (row.is_all_cpus) {
      all_cpus = row;
    } else {
      store(row);
    }
  };
  SysstatOptions reading{options.zone, options.date_order, {}};
  if (options.start_time) reading.day = absl::ToCivilDay(absl::FromChrono(*options.start_time), options.zone);
  (is_json ? read_sysstat_json : read_sysstat_text)(
      input, reading,
      {out.facts, take,
       [&](WallTime time, const std::string& text) {
         out.marks.push_back({ClockPair{}.to_mono(time), MarkSource::user, 6, text.substr(0, kMaxMarkBytes)});
       },
       [&](uint64_t line) { unread.add(line); }, warn});
  if (all_cpus && !has_each_cpu) store(*all_cpus);
  out.flush();
  if (run.segments.size() == earlier)
    throw MalformedData(
        "it is a report of sysstat with no rows of CPUs; give one of `mpstat -P ALL 1` or `sar -u -P ALL`");
  stray_times.report(!out.facts.contains("undated"), warn);
  unread.report("could not be read", warn);
  unsound.report("had impossible values, which are shown as unknown", warn);
  if (out.facts.contains("since_boot"))
    warn("it has averages since boot, which are shown as one second; give mpstat an interval");
  if (out.facts.contains("undated"))
    warn({"it has no date, so times are seconds since its first midnight", Remedy::give_day});
}

void import_series(InputStream& input, const std::string& source, ImportRun& run, const NoteSink& warn) {
  const ImportOptions& options = run.options;
  const auto after = options.start_time ? options.start_time : options.recording_start;
  const UserSeries series = read_series_csv(input.peek(kMaxSeriesBytes + 1),
                                            {options.zone, options.date_order, options.decimal_mark,
                                             options.start_time, after ? std::optional(*after - 6h) : after},
                                            warn);
  const std::vector<SeriesPoint>& points = series.points;
  std::vector<Nanos> distances;
  for (size_t row = 1; row < points.size(); ++row)
    distances.push_back(points[row].time - points[row - 1].time);
  std::ranges::sort(distances);
  const Nanos usual = distances.empty() ? 1s : distances[(distances.size() - 1) / 2];
  ReadingAssembler out(run, source);
  out.facts["series"] = "yes";
  StrayTimes stray_times;
  for (size_t row = 0; row < points.size(); ++row) {
    stray_times.add(ClockPair{}.to_mono(points[row].time));
    // A value holds until the next, but does not fill a hole.
    const Nanos distance = row + 1 < points.size() ? points[row + 1].time - points[row].time : usual;
    Reading& reading = out.reading_for(
        as_mono({points[row].time, points[row].time + (distance > usual * 3 / 2 ? usual : distance)}));
    for (size_t place = 0; place < series.names.size(); ++place) {
      if (const auto value = points[row].values[place])
        reading.add({Metric::user_series, kUnknownCpu, series.names[place]}, std::bit_cast<uint64_t>(*value));
    }
  }
  out.flush();
  stray_times.report(/*are_dates=*/true, warn);
}

}  // namespace corescope
