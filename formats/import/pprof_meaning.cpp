#include "formats/import/pprof_meaning.h"

#include <fmt/format.h>

#include <ranges>

#include "formats/error.h"
#include "formats/import/import_limits.h"
#include "formats/text/printable.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// 0 if it is no unit of time.
uint64_t nanoseconds_in(std::string_view unit) {
  if (is_among(unit, {"nanoseconds", "nanosecond", "ns"})) return 1;
  if (is_among(unit, {"microseconds", "microsecond", "us"})) return 1'000;
  if (is_among(unit, {"milliseconds", "millisecond", "ms"})) return 1'000'000;
  return is_among(unit, {"seconds", "second", "s"}) ? 1'000'000'000 : 0;
}

bool is_cpu_time(const PprofValueType& value) {
  return nanoseconds_in(value.unit) != 0 &&
         is_among(value.type, {"cpu", "CPU", "cpu-time", "cpu_time", "cpu-clock", "task-clock"});
}

/// Converters of perf.data write the pair "cycles_sample" and "cycles_event".
bool is_sample_count(const PprofValueType& value) {
  return is_among(value.unit, {"count", "samples", ""}) &&
         (is_among(value.type, {"samples", "sample", "cpu-samples"}) || value.type.ends_with("_sample"));
}

std::optional<size_t> find_column(const PprofProfile& profile, bool (*is_wanted)(const PprofValueType&)) {
  const auto found = std::ranges::find_if(profile.sample_types, is_wanted);
  if (found == profile.sample_types.end()) return std::nullopt;
  return static_cast<size_t>(found - profile.sample_types.begin());
}

std::string name_of_type(std::string_view type) {
  constexpr size_t kLongest = 200;
  return printable(type.substr(0, kLongest));
}

std::string list_other_types(const PprofProfile& profile, const PprofColumns& taken) {
  constexpr size_t kListed = 8;
  std::vector<std::string> names;
  for (size_t column = 0; column < profile.sample_types.size(); ++column) {
    if (column != taken.count && column != taken.weight)
      names.push_back(name_of_type(profile.sample_types[column].type));
  }
  return fmt::format("{}{}", fmt::join(names | std::views::take(kListed), ", "),
                     names.size() > kListed ? ", ..." : "");
}

/// In nanoseconds; 0 if the profile states none that a clock could have.
uint64_t clock_period_of(const PprofProfile& profile) {
  constexpr uint64_t kLongest = 60'000'000'000;
  if (!is_cpu_time(profile.period_type)) return 0;
  const uint64_t scale = nanoseconds_in(profile.period_type.unit);
  const auto period = static_cast<uint64_t>(profile.period);
  return period <= kLongest / scale ? period * scale : 0;
}

uint64_t checked_product(uint64_t value, uint64_t factor) {
  if (value > INT64_MAX)
    throw MalformedData("it has negative values, as a difference of two profiles has; open each of the two");
  if (value > kMaxImportedAmount / factor)
    throw MalformedData("it has a value past the limit of 2^60; check that it is not damaged");
  return value * factor;
}

template <class Number>
std::optional<Number> number_in(const PprofLabel& label) {
  constexpr size_t kLongest = 20;
  if (label.text.size() > kLongest) return std::nullopt;
  const int64_t number = label.text.empty() ? label.number : parse_number<int64_t>(label.text).value_or(-1);
  if (number < 0 || !std::in_range<Number>(number)) return std::nullopt;
  return static_cast<Number>(number);
}

std::optional<Nanos> time_in(const PprofLabel& label, const PprofProfile& profile) {
  const auto number = number_in<int64_t>(label);
  if (!number) return std::nullopt;
  auto scale = static_cast<int64_t>(label.key.ends_with("_ns") ? 1 : nanoseconds_in(label.unit));
  // With no unit, only a time inside the profile proves to be nanoseconds.
  if (scale == 0 && profile.time_nanos > 0 && *number >= profile.time_nanos &&
      *number - profile.time_nanos <= profile.duration_nanos)
    scale = 1;
  if (scale == 0) return std::nullopt;
  return *number < kMaxTime.count() / scale ? Nanos(*number * scale) : kMaxTime;
}

}  // namespace

PprofColumns choose_pprof_columns(const PprofProfile& profile) {
  const std::vector<PprofValueType>& types = profile.sample_types;
  PprofColumns columns{find_column(profile, is_sample_count), find_column(profile, is_cpu_time)};
  const uint64_t period = clock_period_of(profile);
  const bool is_count_alone = columns.count && types.size() == 1;
  const bool is_event_pair = columns.count == 0 && types.size() >= 2 && types[1].unit == "count" &&
                             (types.size() == 2 || types[1].type.ends_with("_event"));
  // A period of bytes or of wall time gives away a profile whose values are only called samples.
  const bool is_period_counted = is_among(profile.period_type.unit, {"", "count"});
  if (columns.weight || (is_count_alone && period != 0)) {
    columns.scale = columns.weight ? nanoseconds_in(types[*columns.weight].unit) : 1;
    columns.period = period;
    columns.event = {"cpu-clock", Nanos(period), true};
  } else if (is_event_pair && is_period_counted) {
    std::string_view name = types[1].type;
    if (constexpr std::string_view kEnding = "_event"; name.ends_with(kEnding))
      name.remove_suffix(kEnding.size());
    columns.weight = 1;
    columns.event = {name_of_type(name)};
  } else if (is_count_alone && (is_period_counted || is_cpu_time(profile.period_type))) {
    const bool is_named = is_period_counted && !profile.period_type.type.empty();
    columns.event = {is_named ? name_of_type(profile.period_type.type) : "samples"};
  } else {
    throw MalformedData(
        "it is a pprof profile of {}, and not of CPU time; give a CPU profile",
        is_count_alone ? name_of_type(profile.period_type.type) : list_other_types(profile, {}));
  }
  columns.left_out = list_other_types(profile, columns);
  return columns;
}

PprofAmount amount_in(const PprofRow& row, const PprofColumns& columns) {
  const auto value = [&row](size_t column) { return static_cast<uint64_t>(row.values[column]); };
  const uint64_t stated = columns.count ? checked_product(value(*columns.count), 1) : 0;
  if (!columns.weight) return {stated, checked_product(stated, std::max<uint64_t>(1, columns.period))};
  const uint64_t weight = checked_product(value(*columns.weight), columns.scale);
  // Where a profile has several kinds of value, the count of a row may be of another kind.
  if (weight == 0) return {columns.left_out.empty() ? stated : 0, 0};
  if (stated != 0) return {stated, weight};
  // Some writers state a period of 1 for want of one. No clock is sampled that often.
  constexpr uint64_t kShortestPeriod = 1000;
  const uint64_t periods =
      columns.period < kShortestPeriod ? 1 : (weight + (columns.period / 2)) / columns.period;
  return {std::max<uint64_t>(1, periods), weight};
}

PprofOrigin origin_of(const PprofRow& row, const PprofProfile& profile) {
  PprofOrigin origin;
  for (const PprofLabel& label : row.labels) {
    if (is_among(label.key, {"thread", "thread name", "thread_name", "comm"})) origin.thread = label.text;
    if (label.key == "cgroup") origin.cgroup = label.text;
    if (label.key == "cpu") origin.cpu = number_in<uint32_t>(label);
    if (label.key == "pid") origin.pid = number_in<Pid>(label);
    if (is_among(label.key, {"tid", "thread id", "thread_id"})) origin.tid = number_in<Pid>(label);
    if (!origin.time &&
        is_among(label.key, {"time", "timestamp", "time_ns", "timestamp_ns", "end_timestamp_ns"}))
      origin.time = time_in(label, profile);
  }
  return origin;
}

}  // namespace corescope
