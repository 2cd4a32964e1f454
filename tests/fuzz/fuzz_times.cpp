// Any bytes as a time, a length, a size or a list of CPUs, as people type them and as other programs write
// them.

#include "answers/selection/time_spelling.h"
#include "formats/error.h"
#include "formats/import/written_dates.h"
#include "formats/text/quantities.h"
#include "tests/fuzz/expect.h"

namespace corescope {
namespace {

/// 2026-10-24 22:00 UTC. Three hours later the clocks of Paris go back.
constexpr WallTime kEveOfWinterTime{1'792'879'200s};

absl::TimeZone paris() {
  absl::TimeZone zone;
  expect(absl::LoadTimeZone("Europe/Paris", &zone), "tzdata is installed");
  return zone;
}

void read_as_quantities(std::string_view text) {
  if (const auto length = parse_duration(text)) {
    expect(*length >= 0ns, "a duration is never negative");
    format_duration(*length);
  }
  if (const auto size = parse_size(text)) {
    expect(*size < kSizeLimit, "a size is below the limit");
    format_size(*size);
  }
  if (const auto cpus = parse_cpu_list(text); cpus && !cpus->empty())
    expect(parse_cpu_list(format_cpu_list(*cpus)) == cpus, "a list of CPUs reads back as it was written");
}

void read_as_written_date(std::string_view rest) {
  const auto date = take_date(rest);
  const auto time_of_day = take_time_of_day(rest);
  if (time_of_day)
    expect(next_time_of_day(*time_of_day, paris(), kEveOfWinterTime) >= kEveOfWinterTime,
           "the next time of day is not in the past");
  if (!date) return;
  for (const DateOrder order : {DateOrder::day_first, DateOrder::month_first})
    time_in_zone(date->day(order), time_of_day.value_or(0ns), paris(), kEveOfWinterTime);
}

void read_as_time(const std::string& text, const TimeContext& context) {
  try {
    context.style.full(parse_time(text, context));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
}

void read_in_every_way(const std::string& text) {
  read_as_quantities(text);
  read_as_written_date(text);

  // Two days with a reboot in between, so that times of day and monotonic times both occur twice.
  const MonoInterval first_day{MonoTime(10s), MonoTime(24h)};
  TimeContext context{{kEveOfWinterTime, kEveOfWinterTime + 48h},
                      {paris()},
                      {{{first_day.start, kEveOfWinterTime}, first_day},
                       {{first_day.start, kEveOfWinterTime + 24h}, first_day}}};
  read_as_time(text, context);
  context.after = kEveOfWinterTime + 3h;
  read_as_time(text, context);
  context.style.wall_clock = false;
  read_as_time(text, context);
}

}  // namespace
}  // namespace corescope

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  corescope::read_in_every_way({reinterpret_cast<const char*>(data), size});
  return 0;
}
