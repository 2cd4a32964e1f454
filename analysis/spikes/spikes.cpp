#include "analysis/spikes/spikes.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <mutex>

#include "analysis/reading/parallel.h"
#include "analysis/spikes/scans.h"
#include "analysis/spikes/spike_store.h"

namespace corescope {
namespace {

/// The pieces of spikes that go on from one stretch into the next become one.
std::vector<Spike> without_seams(std::vector<Spike> pieces) {
  const auto owner = [](const Spike& spike) {
    return std::pair(spike.pattern,
                     spike.pattern == SpikePattern::hopping ? spike.tid : static_cast<Pid>(spike.cpu));
  };
  std::ranges::stable_sort(pieces, {},
                           [&](const Spike& spike) { return std::pair(owner(spike), spike.span.start); });
  std::vector<Spike> spikes;
  for (Spike& piece : pieces) {
    if (spikes.empty() || owner(spikes.back()) != owner(piece) ||
        piece.span.start > spikes.back().span.end + 50ms) {
      spikes.push_back(std::move(piece));
      continue;
    }
    Spike& whole = spikes.back();
    if (piece.span.length() > whole.span.length()) std::swap(whole, piece);
    whole.share = std::lerp(whole.share, piece.share,
                            ratio(piece.span.length(), piece.span.length() + whole.span.length()));
    whole.span = whole.span.joined_with(piece.span);
    std::vector<CpuId> cpus;
    std::ranges::set_union(whole.cpus, piece.cpus, std::back_inserter(cpus));
    whole.cpus = std::move(cpus);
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

void rank(std::vector<Spike>& spikes, Nanos looked_at) {
  for (Spike& spike : spikes) {
    if (spike.pattern == SpikePattern::burst && spike.span.length() >= 1s)
      spike.pattern = SpikePattern::saturated;
    spike.is_constant = ratio(spike.span.length(), looked_at) > 0.9;
    spike.score = to_seconds(spike.span.length()) * std::max(0.0, spike.share - spike.usual);
    if (spike.pattern == SpikePattern::stall) {
      // An idle CPU that is held up holds up nothing else.
      spike.score *= spike.comm.empty() && spike.cpus.size() == 1 ? 0.25 : 1;
    } else {
      spike.score *= (1 - (0.8 * spike.others_busy.value_or(0))) *
                     (spike.pattern == SpikePattern::stack_change ? 0.5 : 1);
    }
  }
  std::ranges::stable_sort(spikes, {}, [](const Spike& spike) {
    return std::tuple(spike.is_constant, -spike.score, spike.span.start, spike.cpu);
  });
}

/// Some may have been missed, so pauses of several periods agree with it too.
std::optional<Nanos> period_of(const std::vector<WallTime>& starts) {
  std::vector<Nanos> pauses;
  for (size_t place = 1; place < starts.size(); ++place) {
    if (const Nanos pause = starts[place] - starts[place - 1]; pause > 100ms) pauses.push_back(pause);
  }
  if (pauses.size() < 2) return std::nullopt;
  std::ranges::sort(pauses);
  const Nanos guess = pauses[(pauses.size() - 1) / 2];
  Nanos sum{};
  int64_t periods = 0;
  size_t agreeing = 0;
  for (const Nanos pause : pauses) {
    const double times = ratio(pause, guess);
    if (times < 0.5 || std::abs(times - std::round(times)) > 0.1) continue;
    sum += pause;
    periods += std::llround(times);
    ++agreeing;
  }
  return agreeing * 4 >= pauses.size() * 3 ? std::optional(sum / periods) : std::nullopt;
}

std::vector<SpikeGroup> group(std::vector<Spike>& spikes) {
  std::map<std::tuple<SpikePattern, std::string, std::string, std::vector<CpuId>>, std::vector<size_t>> alike;
  for (size_t place = 0; place < spikes.size(); ++place) {
    const Spike& spike = spikes[place];
    // What a stall finds running is chance, and what has no name is known only by its place.
    const bool is_named = spike.pattern != SpikePattern::stall && !spike.process.empty();
    alike[{spike.pattern == SpikePattern::saturated ? SpikePattern::burst : spike.pattern,
           is_named ? spike.process : "", is_named ? spike.function : "",
           is_named ? std::vector<CpuId>() : spike.cpus}]
        .push_back(place);
  }
  std::vector<SpikeGroup> groups;
  for (auto& [key, members] : alike) {
    if (members.size() >= 3) groups.push_back({std::move(members), {}});
  }
  std::ranges::sort(groups, {}, [](const SpikeGroup& one) { return one.members.front(); });
  for (size_t number = 0; number < groups.size(); ++number) {
    std::ranges::sort(groups[number].members, {}, [&](size_t place) { return spikes[place].span.start; });
    std::vector<WallTime> starts;
    for (const size_t place : groups[number].members) {
      spikes[place].group = number;
      starts.push_back(spikes[place].span.start);
    }
    groups[number].period = period_of(starts);
  }
  return groups;
}

void attach_marks(const Inquiry& inquiry, WallInterval span, std::vector<Spike>& spikes) {
  constexpr Nanos kNear = 5s;
  constexpr size_t kMostMarks = 8;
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
  std::erase_if(spikes, [&](const Spike& spike) {
    return std::ranges::any_of(stretches, [&](const SampledStretch& stretch) {
      return stretch.span.clipped_to(spike.span).length() > spike.span.length() / 2;
    });
  });
  return spikes;
}

}  // namespace

std::string Spike::describe_shares() const {
  constexpr std::array<std::string_view, kSpikePatternNames.size()> kWhat = {
      "busy", "busy", "kernel", "softirq", "unusual code", "running", "without ticks"};
  return fmt::format("{:.0f}% {}, {} {:.0f}%", share * 100, kWhat[index_of(pattern)],
                     is_constant ? "most CPUs" : "usually", usual * 100);
}

SpikeReport find_spikes(const Inquiry& inquiry, const Query& query, Nanos context) {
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

  std::vector<Spike> pieces = unsampled_spikes(inquiry, around.span, stretches);
  SpikeStore store(inquiry, query);
  std::vector<std::vector<Spike>> found(stretches.size());
  run_in_parallel(stretches.size(), [&, table = TickTable()](size_t place) mutable {
    inquiry.throw_if_stopped();
    found[place] = store.kept_or_found(stretches[place], [&] {
      return table.read(inquiry, query, stretches[place]) ? scan_ticks(table) : std::vector<Spike>();
    });
  });
  for (std::vector<Spike>& part : found) std::ranges::move(part, std::back_inserter(pieces));

  report.spikes = without_seams(std::move(pieces));
  merge_stalls(report.spikes);
  std::erase_if(report.spikes, [&](const Spike& spike) {
    return !spike.span.overlaps(query.span) ||
           std::ranges::none_of(spike.cpus, [&](CpuId cpu) { return query.has_cpu(cpu); });
  });
  rank(report.spikes, around.span.length());
  report.groups = group(report.spikes);
  attach_marks(inquiry, around.span, report.spikes);
  return report;
}

Query query_of(const Spike& spike, Query query) {
  query.span = spike.span;
  query.cpus = spike.cpus;
  if (spike.pattern == SpikePattern::hopping) query.tids = {spike.tid};
  return query;
}

}  // namespace corescope
