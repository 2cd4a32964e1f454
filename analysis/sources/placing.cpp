#include "analysis/sources/placing.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/sources/timeline.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/time_style.h"

namespace corescope {
namespace {

/// Returns the furthest that any segment was moved from its own clock.
Nanos set_clocks(std::vector<Segment>& segments) {
  std::ranges::stable_sort(segments, {}, [](const Segment& segment) { return segment.header().sequence; });
  std::vector<Segment*> in_turn;
  std::vector<SegmentClock> clocks;
  for (Segment& segment : segments) {
    segment.clock = segment.header().clock;
    // Counters that were imported beside a running recorder lie between its segments, and are not of its
    // boot.
    if (segment.header().events.empty() && segment.header().facts.contains("source")) continue;
    in_turn.push_back(&segment);
    clocks.push_back({segment.header().fact("boot_id"), segment.reader.span(), segment.clock});
  }
  reconcile_clocks(clocks);
  Nanos furthest{};
  for (size_t turn = 0; turn < in_turn.size(); ++turn) {
    const ClockPair own = std::exchange(in_turn[turn]->clock, clocks[turn].clock);
    furthest = std::max(furthest, std::chrono::abs(clocks[turn].clock.offset() - own.offset()));
  }
  for (Segment& segment : segments) segment.span = segment.clock.to_wall(segment.reader.span());
  return furthest;
}

void start_at(Segment& segment, WallTime start) {
  segment.clock = segment.header().clock;
  segment.clock.wall += start - segment.clock.to_wall(segment.reader.span().start);
  segment.span = segment.clock.to_wall(segment.reader.span());
}

std::string origin_of(const Segment& segment, bool is_imported) {
  const SegmentHeader& header = segment.header();
  return printable(is_imported && header.facts.contains("source") ? header.fact("source") : segment.name);
}

void note_overlap(const std::vector<Segment>& segments, const RecordingOrigin& origin,
                  std::vector<Note>& notes) {
  auto sampled =
      segments | std::views::filter([](const Segment& segment) { return !segment.header().events.empty(); });
  const auto clash = std::ranges::adjacent_find(sampled, [](const Segment& earlier, const Segment& later) {
    // Where one file's samples were out of order, its segments overlap.
    const std::string source = earlier.header().fact("source");
    const bool of_one_file =
        !source.empty() && source == later.header().fact("source") && earlier.span != later.span;
    return earlier.span.end > later.span.start + 1ms && !of_one_file;
  });
  if (clash == sampled.end()) return;
  const bool are_imported = origin.kind == RecordingOrigin::Kind::imported;
  notes.emplace_back(
      origin.kind == RecordingOrigin::Kind::in_memory && !origin.host.empty()
          ? fmt::format("two segments of {} cover the same time, and their samples are added up",
                        printable(origin.host))
          : fmt::format(
                "{} and {} cover the same time, and their samples are added up; open one of them alone",
                origin_of(*clash, are_imported), origin_of(*std::next(clash), are_imported)));
}

void note_hosts(const std::vector<Segment>& segments, std::vector<Note>& notes) {
  std::string latest;
  std::set<std::string> others;
  for (const Segment& segment : segments | std::views::reverse) {
    const std::string host = segment.header().fact("hostname");
    if (latest.empty()) latest = host;
    if (!host.empty() && host != latest && others.insert(host).second)
      notes.emplace_back(fmt::format("it mixes the hosts {} and {}, whose CPUs share lanes", host, latest));
  }
}

void note_silence(const Segment& segment, bool is_imported, std::vector<Note>& notes) {
  Nanos silent = segment.span.length();
  for (const MonoInterval part : segment.sampled) silent -= part.length();
  if (silent == 0ns) return;
  notes.emplace_back(fmt::format("{}: {} of it is far from any sample, and is not searched or listed",
                                 origin_of(segment, is_imported), format_duration(silent)));
}

}  // namespace

std::vector<Note> place_segments(std::vector<Segment>& segments, const RecordingOrigin& origin) {
  const bool are_imported = origin.kind == RecordingOrigin::Kind::imported;
  std::vector<Note> notes;
  if (!origin.starts.empty()) {
    for (Segment& segment : segments) start_at(segment, origin.starts.at(segment.reader.path()));
  } else if (const Nanos step = set_clocks(segments); step > 1ms) {
    notes.emplace_back(fmt::format(
        "the host's clock was stepped by {}; times before the step are given by the corrected clock",
        format_duration(step)));
  }
  std::ranges::stable_sort(segments, {}, [](const Segment& segment) { return segment.span.start; });
  note_overlap(segments, origin, notes);
  note_hosts(segments, notes);
  std::set<Note> damaged;
  for (const Segment& segment : segments) {
    note_silence(segment, are_imported, notes);
    for (const Damage& damage : segment.damage) {
      if (const auto [note, is_new] = damaged.insert(describe_damage(segment, damage)); is_new)
        notes.push_back(*note);
    }
  }
  return notes;
}

}  // namespace corescope
