#include "analysis/import/segment_assembler.h"

#include <algorithm>
#include <ranges>

#include "formats/model/block_builder.h"
#include "formats/model/busy_rates.h"
#include "formats/perf/event_names.h"
#include "formats/segment/segment_encoder.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr size_t kSegmentSamples = 250'000;
constexpr size_t kSegmentNameBytes = size_t{64} << 20;
constexpr size_t kMaxImportedEvents = 4096;

template <class Time>
Time to_microsecond(Time time) {
  return std::chrono::floor<std::chrono::microseconds>(time);
}

}  // namespace

CpuId checked_cpu(uint64_t number) {
  if (number > index_of(kUnknownCpu))
    throw MalformedData("it has CPU {}, and the limit is {}; check that it is not damaged", number,
                        index_of(kUnknownCpu) - 1);
  return id_at<CpuId>(number);
}

SegmentAssembler::SegmentAssembler(ImportRun& run, const std::string& source, NoteSink warn)
    : facts{{"source", std::string(base_name(source))}, {"writer", "corescope " CORESCOPE_VERSION}},
      run_(run),
      warn_(std::move(warn)) {
  // Growing by steps would touch twice as many fresh pages, each of which costs a fault.
  samples_.reserve(kSegmentSamples);
}

EventId SegmentAssembler::intern_event(const EventInfo& event) {
  const auto position =
      static_cast<size_t>(std::ranges::find(spellings_, event.name, &Spelling::name) - spellings_.begin());
  if (position == kMaxImportedEvents)
    throw MalformedData("it has more events than the limit of {}; check that it is not damaged",
                        kMaxImportedEvents);
  if (position == spellings_.size()) {
    const std::string name = split_event_name(event.name).event;
    const auto stored =
        static_cast<size_t>(std::ranges::find(events_, name, &EventInfo::name) - events_.begin());
    if (stored == events_.size()) events_.emplace_back(event).name = name;
    spellings_.push_back({event.name, id_at<EventId>(stored)});
  }
  return id_at<EventId>(position);
}

void SegmentAssembler::add(CpuId cpu, EventId event, Sample sample) {
  sample.time = to_microsecond(sample.time);
  samples_.push_back({cpu, spellings_[index_of(event)].event, static_cast<uint32_t>(event), sample});
}

void SegmentAssembler::drop_impossible_times() {
  const Nanos offset = has_times && clock ? clock->offset() : 0ns;
  std::erase_if(samples_, [&](const Placed& placed) {
    const Nanos own = placed.sample.time.time_since_epoch();
    if (own >= std::max(0ns, -offset) && own < kMaxTime - 1h - std::max(0ns, offset)) return false;
    if (impossible_times_++ == 0) first_impossible_time_ = placed.sample.time;
    return true;
  });
}

void SegmentAssembler::add_gap(const Gap& gap) {
  if (gap.span.end < MonoTime(kMaxTime - 1h)) corescope::add_gap(gaps_, gap);
}

bool SegmentAssembler::is_full(const DictionaryBuilder& names) const {
  return samples_.size() >= kSegmentSamples ||
         (samples_.size() % 64 == 0 && names.memory_estimate() >= kSegmentNameBytes);
}

bool SegmentAssembler::weights_vary(EventId event) const {
  auto own = samples_ | std::views::filter([event](const Placed& placed) { return placed.event == event; });
  return std::ranges::adjacent_find(own, std::not_equal_to(),
                                    [](const Placed& placed) { return placed.sample.weight; }) != own.end();
}

Nanos SegmentAssembler::estimate_period(EventId event, const std::string& name) const {
  // Other events come when they come, and a rate would say nothing about how busy a CPU was.
  if (!has_times || (name.find("clock") == std::string::npos && !counts_cycles(name) && !weights_vary(event)))
    return 0ns;
  constexpr size_t kEnough = 5000;
  absl::flat_hash_map<std::pair<CpuId, ThreadId>, MonoTime> last;
  std::vector<Nanos> distances;
  for (const auto& [cpu, own_event, spelling, sample] : samples_) {
    if (own_event != event) continue;
    const auto [before, is_first] =
        last.try_emplace({cpu, cpu == kUnknownCpu ? sample.thread : ThreadId{}}, sample.time);
    if (!is_first) distances.push_back(sample.time - std::exchange(before->second, sample.time));
    if (distances.size() == kEnough) break;
  }
  if (distances.size() < 20) return 0ns;
  const auto median = distances.begin() + std::ssize(distances) / 2;
  std::ranges::nth_element(distances, median);
  return *median <= 200ms ? *median : 0ns;
}

std::map<CpuId, uint64_t> SegmentAssembler::estimate_busy_rates(EventId event) {
  BusyRateEstimator& estimator = busy_rates_.try_emplace(event, events_[index_of(event)].name).first->second;
  for (const Placed& placed : samples_) {
    if (placed.event == event) estimator.add(placed.cpu, placed.spelling, placed.sample);
  }
  const auto model = facts.find("cpu_model");
  return estimator.finish_segment(model == facts.end() ? "" : model->second);
}

EventInfo SegmentAssembler::describe(EventId event) {
  EventInfo info = events_[index_of(event)];
  // Whole microseconds, so that times are stored exactly.
  info.period = std::chrono::round<std::chrono::microseconds>(
      info.period != 0ns ? info.period : estimate_period(event, info.name));
  info.samples_idle = info.name.starts_with("cpu-clock") && info.period != 0ns &&
                      !has_cpu_[index_of(kUnknownCpu)] &&
                      std::ranges::any_of(samples_, [event](const Placed& placed) {
                        return placed.event == event && placed.sample.kind == SampleKind::idle;
                      });
  if (has_times && info.period != 0ns && !info.is_clock && !info.is_counted)
    info.busy_rates = estimate_busy_rates(event);
  return info;
}

SegmentHeader SegmentAssembler::make_header(MonoTime start) {
  SegmentHeader header{run_.options.first_sequence + run_.segments.size(), false, {}, 1us, {}, {}, facts};
  for (size_t cpu = 0; cpu < has_cpu_.size(); ++cpu) {
    if (has_cpu_[cpu]) header.cpus.push_back(id_at<CpuId>(cpu));
  }
  std::optional<Nanos> offset;
  if (!has_times) {
    header.facts["untimed"] = "yes";
  } else if (clock) {
    offset = std::chrono::round<std::chrono::microseconds>(clock->offset());
  } else if (const auto given = run_.options.start_time) {
    offset = run_.given_clock_offset =
        run_.given_clock_offset.value_or(ClockPair{start, to_microsecond(*given)}.offset());
  }
  header.has_wall_clock = offset.has_value();
  header.clock = {start, WallTime(start.time_since_epoch() + offset.value_or(0ns))};
  const Nanos last = samples_.back().sample.time.time_since_epoch() + offset.value_or(0ns);
  if (header.clock.wall < WallTime() || last >= kMaxTime - 1h)
    throw MalformedData("its clock puts it outside the years 1970 to 2096; check that it is not damaged");
  return header;
}

void SegmentAssembler::flush(const DictionaryBuilder& names) {
  const SourceLines own_lines = std::exchange(lines, {});
  drop_impossible_times();
  if (samples_.empty()) return;
  const auto time_of = [](const Placed& placed) { return placed.sample.time; };
  if (!std::ranges::is_sorted(samples_, {}, time_of)) std::ranges::stable_sort(samples_, {}, time_of);
  std::vector<bool> sampled(events_.size());
  for (const Placed& placed : samples_) {
    has_cpu_[index_of(placed.cpu)] = true;
    stray_times_.add(placed.sample.time);
    sampled[index_of(placed.event)] = true;
  }
  MonoTime start = std::min(samples_.front().sample.time, reached_.value_or(MonoTime::max()));
  SegmentHeader header = make_header(start);
  std::vector<EventId> stored_as(events_.size());
  for (size_t event = 0; event < events_.size(); ++event) {
    stored_as[event] = id_at<EventId>(header.events.size());
    if (sampled[event]) header.events.push_back(describe(id_at<EventId>(event)));
  }
  store_busy_rates(header);

  SegmentEncoder encoder(std::move(header));
  const File& file = run_.segments.emplace_back(temporary_file());
  for (auto next = samples_.begin(); next != samples_.end();) {
    BlockBuilder block;
    const MonoTime limit = next->sample.time + 1s;
    for (; next != samples_.end() && next->sample.time < limit; ++next)
      block.add(next->cpu, stored_as[index_of(next->event)], next->sample);
    const bool is_last = next == samples_.end();
    const MonoTime end = is_last ? samples_.back().sample.time + 1us : next->sample.time;
    if (is_last) block.gaps = std::exchange(gaps_, {});
    append_to_temporary(file, encoder.encode(block.take({std::exchange(start, end), end}), names));
  }
  append_to_temporary(file, encoder.seal(own_lines));
  reached_ = std::max(start, reached_.value_or(start));
  samples_.clear();
}

void SegmentAssembler::finish(const DictionaryBuilder& names) {
  flush(names);
  if (!reached_ && impossible_times_ != 0)
    throw MalformedData("its clock puts it outside the years 1970 to 2096; check that it is not damaged");
  if (!reached_) throw MalformedData("it holds no samples; record for longer, or while something runs");
  if (impossible_times_ != 0) {
    warn_(fmt::format("{} skipped for a time outside the years 1970 to 2096; the first is at {}",
                      counted(impossible_times_, "sample"), seconds_text(first_impossible_time_)));
  }
  stray_times_.report(/*are_dates=*/false, warn_);
  for (const auto& [event, estimator] : busy_rates_) estimator.report(warn_);
  if (clock && run_.options.start_time)
    warn_("it has a wall clock of its own, so the start time that was given is not used for it");
}

}  // namespace corescope
