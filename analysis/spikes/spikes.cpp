#include "analysis/spikes/spikes.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <mutex>

#include "analysis/reading/parallel.h"
#include "analysis/spikes/incidents.h"
#include "analysis/spikes/scans.h"
#include "analysis/spikes/spike_store.h"
#include "analysis/spikes/surprise.h"

namespace corescope {
namespace {

void join(Spike& whole, Spike piece) {
  whole.traits.is_unfinished = piece.traits.is_unfinished;
  if (piece.span.length() > whole.span.length()) std::swap(whole, piece);
  const double part = ratio(piece.span.length(), piece.span.length() + whole.span.length());
  whole.share = std::lerp(whole.share, piece.share, part);
  whole.load = std::lerp(whole.load, piece.load, part);
  whole.seconds += piece.seconds;
  whole.traits.is_routine &= piece.traits.is_routine;
  whole.span = whole.span.joined_with(piece.span);
  if (!whole.waker) whole.waker = std::move(piece.waker);
  if (whole.held_up.empty()) whole.held_up = std::move(piece.held_up);
  std::vector<CpuId> cpus;
  std::ranges::set_union(whole.cpus, piece.cpus, std::back_inserter(cpus));
  whole.cpus = std::move(cpus);
}

/// The pieces of spikes that go on from one stretch into the next become one.
std::vector<Spike> without_seams(std::vector<std::vector<Spike>> stretches) {
  static constexpr Nanos kWidestSeam = 50ms;
  const auto goes_on = [](const Spike& earlier, const Spike& later) {
    const bool is_alike = earlier.is_of_load() ? later.is_of_load() : earlier.pattern == later.pattern;
    return is_alike && earlier.reason == later.reason && later.span.start <= earlier.span.end + kWidestSeam &&
           (earlier.cpus.size() == 1 && later.cpus.size() == 1 && earlier.pattern != SpikePattern::quiet
                ? earlier.cpu == later.cpu
                : earlier.pid == later.pid);
  };
  std::vector<Spike> spikes;
  std::vector<size_t> open;
  for (std::vector<Spike>& pieces : stretches) {
    const std::vector<size_t> earlier = std::exchange(open, {});
    for (Spike& piece : pieces) {
      const auto start = std::ranges::find_if(earlier, [&](size_t place) {
        return piece.span.start >= spikes[place].span.end - kWidestSeam && goes_on(spikes[place], piece);
      });
      open.push_back(start == earlier.end() ? spikes.size() : *start);
      if (start == earlier.end()) {
        spikes.push_back(std::move(piece));
      } else {
        join(spikes[*start], std::move(piece));
      }
    }
    WallTime last{};
    for (const size_t place : open) last = std::max(last, spikes[place].span.end);
    std::erase_if(open, [&](size_t place) { return spikes[place].span.end + kWidestSeam < last; });
  }
  return spikes;
}

/// A stall of several CPUs at once is one event.
void merge_stalls(std::vector<Spike>& spikes) {
  const auto stalls = std::ranges::stable_partition(
      spikes, [](const Spike& spike) { return spike.pattern != SpikePattern::stall; });
  std::vector<Spike> parts(stalls.begin(), stalls.end());
  spikes.erase(stalls.begin(), stalls.end());
  std::ranges::stable_sort(parts, {}, [](const Spike& spike) { return spike.span.start; });
  for (Spike& part : parts) {
    if (spikes.empty() || spikes.back().pattern != SpikePattern::stall ||
        ratio(part.span.clipped_to(spikes.back().span).length(),
              part.span.joined_with(spikes.back().span).length()) < 0.7) {
      spikes.push_back(std::move(part));
      continue;
    }
    Spike& whole = spikes.back();
    if (whole.comm.empty() && !part.comm.empty()) std::swap(whole, part);
    whole.cpus.insert(whole.cpus.end(), part.cpus.begin(), part.cpus.end());
    std::ranges::sort(whole.cpus);
  }
}

void attach_marks(const Inquiry& inquiry, std::vector<Spike>& spikes) {
  constexpr Nanos kNear = 5s;
  constexpr size_t kMostMarks = 8;
  if (spikes.empty()) return;
  WallInterval span = spikes.front().span;
  for (const Spike& spike : spikes) span = span.joined_with(spike.span);
  const std::vector<WallMark> marks = marks_in(inquiry, {span.start - kNear, span.end + kNear});
  for (Spike& spike : spikes) {
    for (auto mark = std::ranges::lower_bound(marks, spike.span.start - kNear, {}, &WallMark::time);
         mark != marks.end() && mark->time < spike.span.end + kNear && spike.marks.size() < kMostMarks;
         ++mark)
      spike.marks.push_back(*mark);
  }
}

/// Where counters are all there is.
std::vector<Spike> unsampled_spikes(const Inquiry& inquiry, WallInterval span,
                                    std::span<const SampledStretch> stretches) {
  if (!inquiry.recording.has_counters_alone(span)) return {};
  std::vector<Spike> spikes = scan_counters(inquiry, span);
  for (Spike& spike : spikes)
    spike.seconds = to_seconds(spike.span.length()) * std::max(0.0, spike.share - spike.usual);
  std::erase_if(spikes, [&](const Spike& spike) {
    return std::ranges::any_of(stretches, [&](const SampledStretch& stretch) {
      return stretch.span.clipped_to(spike.span).length() > spike.span.length() / 2;
    });
  });
  return spikes;
}

}  // namespace

std::string_view Spike::kind_name() const {
  if (pattern == SpikePattern::quiet) return "waiting";
  return pattern == SpikePattern::stall ? "stall" : kSampleKindNames[index_of(kind)];
}

std::string Spike::describe_shares() const {
  constexpr std::array<std::string_view, kSpikePatternNames.size()> kWhat = {
      "busy", "busy", "kernel", "softirq", "unusual code", "running", "without ticks", "waiting"};
  if (threads > 1 && load >= 1.5 && (pattern == SpikePattern::quiet || (is_of_load() && cpus.size() > 1)))
    return fmt::format("{:.1f} threads {}, usually {:.1f}", load, is_waiting() ? "waiting" : "running",
                       usual_load);
  return fmt::format("{:.0f}% {}, {} {:.0f}%", share * 100, kWhat[index_of(pattern)],
                     is_constant ? "most CPUs" : "usually", usual * 100);
}

SpikeReport survey_spikes(const Inquiry& inquiry, const Query& query, Nanos context, const TrackTap& tap) {
  SpikeReport report;
  Query around = query;
  around.span = inquiry.recording.span().clipped_to({query.span.start - context, query.span.end + context});
  const bool has_cpus =
      std::ranges::any_of(inquiry.recording.cpus(), [](CpuId cpu) { return cpu != kUnknownCpu; });
  const std::vector<SampledStretch> stretches = inquiry.recording.has_times()
                                                    ? sampled_stretches(inquiry.recording, around)
                                                    : std::vector<SampledStretch>();
  if (!has_cpus && !stretches.empty())
    report.notes.emplace_back("the samples have no CPU numbers, so all threads count as one core");
  if (stretches.empty()) {
    report.notes.emplace_back(
        query.event.empty()
            ? "there are only counters here, so spikes are timed to a reading and have no names"
            : "this event is not sampled at a steady rate, so its samples show no spikes");
  } else if (!stretches.front().samples_idle) {
    report.notes.emplace_back("idle CPUs were not sampled, so stalls cannot be seen");
  }

  if (!stretches.empty() || inquiry.recording.has_counters_alone(around.span))
    report.searched = around.span.length();
  SpikeStore store(inquiry, query);
  std::vector<std::vector<Spike>> found(stretches.size());
  run_in_parallel(stretches.size(), [&, memory = StretchMemory()](size_t place) mutable {
    inquiry.throw_if_stopped();
    found[place] = store.kept_or_found(
        stretches[place], [&] { return scan_stretch(inquiry, query, stretches[place], memory, tap); });
  });
  report.spikes = without_seams(std::move(found));
  std::ranges::move(unsampled_spikes(inquiry, around.span, stretches), std::back_inserter(report.spikes));
  merge_stalls(report.spikes);
  for (Spike& spike : report.spikes) {
    if (spike.pattern == SpikePattern::burst && spike.span.length() >= 1s && spike.share >= 0.5)
      spike.pattern = SpikePattern::saturated;
  }
  judge_surprise(report.spikes, around.span);
  rank_as_incidents(report.spikes);
  return report;
}

SpikeReport narrowed_to(SpikeReport survey, const Inquiry& inquiry, const Query& query) {
  std::erase_if(survey.spikes, [&](const Spike& spike) {
    return !spike.span.overlaps(query.span) ||
           std::ranges::none_of(spike.cpus, [&](CpuId cpu) { return query.has_cpu(cpu); });
  });
  std::map<size_t, size_t> numbers;
  for (Spike& spike : survey.spikes) {
    if (spike.incident) spike.incident = numbers.try_emplace(*spike.incident, numbers.size()).first->second;
  }
  survey.groups = group_repeats(survey.spikes);
  attach_marks(inquiry, survey.spikes);
  return survey;
}

SpikeReport find_spikes(const Inquiry& inquiry, const Query& query, Nanos context) {
  return narrowed_to(survey_spikes(inquiry, query, context), inquiry, query);
}

Query query_of(const Spike& spike, Query query) {
  query.span = spike.span;
  query.cpus = spike.cpus;
  if (spike.pattern == SpikePattern::hopping) query.tids = {spike.tid};
  if (spike.pattern == SpikePattern::quiet) {
    query.cpus.clear();
    if (!query.chooses_threads()) query.comms = {spike.process};
    if (!spike.stack.empty()) query.state = ThreadState::waiting;
  }
  return query;
}

}  // namespace corescope
