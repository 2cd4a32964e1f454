#include "formats/report/report_data.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "formats/picture/markup.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

using PageJson = nlohmann::json;

/// A cell is one letter: first the shares from 0 to 1, then these states, all again for a cell with a loss.
/// The letters start after "<", and so need no escape but for the backslash.
constexpr char kFirstCellLetter = '=';
constexpr int kHeatLevels = 26;
enum class CellMark : uint8_t { peak = kHeatLevels, no_ticks, lost, not_recorded, count };

/// Widths are parts of this, which a graph zoomed ten thousand times still draws to the pixel.
constexpr double kWholeWidth = 1e7;

std::string inert_text(const PageJson& value) {
  return absl::StrReplaceAll(value.dump(-1, ' ', false, PageJson::error_handler_t::replace),
                             {{"<", "\\u003c"}});
}

double to_thousandths(double value) { return std::round(value * 1000) / 1000; }

char cell_letter(const HeatCell& cell) {
  // Any work at all must differ from idle.
  int code = cell.share > 0 ? std::clamp(static_cast<int>(std::lround(cell.share * (kHeatLevels - 1))), 1,
                                         kHeatLevels - 1)
                            : 0;
  if (cell.has_peak) code = static_cast<int>(CellMark::peak);
  if (cell.state == CellState::no_ticks) code = static_cast<int>(CellMark::no_ticks);
  if (cell.state == CellState::lost) code = static_cast<int>(CellMark::lost);
  if (cell.state == CellState::not_recorded) code = static_cast<int>(CellMark::not_recorded);
  return static_cast<char>(kFirstCellLetter + code + (cell.has_loss ? static_cast<int>(CellMark::count) : 0));
}

/// Times are microseconds from `origin`, and all parts of a page share one table of names.
class PageEncoder {
 public:
  explicit PageEncoder(WallTime origin) : origin_(origin) {}

  PageJson names() const { return names_; }

  PageJson span_of(WallInterval span) const { return {time_of(span.start), time_of(span.end)}; }

  /// From when each offset to UTC holds, and what the clock on the wall then shows, in milliseconds.
  PageJson clocks_of(const TimeStyle& style, WallInterval span) const {
    // A zone changes twice a year, and a page of many years has no use for the hour.
    constexpr size_t kMostChanges = 16;
    PageJson clocks = PageJson::array();
    absl::TimeZone::CivilTransition change;
    for (absl::Time time = absl::FromChrono(span.start); clocks.size() < kMostChanges;) {
      const int offset = style.wall_clock ? style.zone.At(time).offset : 0;
      clocks.push_back({time_of(absl::ToChronoTime(time)),
                        absl::ToDoubleMilliseconds(time - absl::UnixEpoch()) + (1e3 * offset)});
      if (!style.wall_clock || !style.zone.NextTransition(time, &change)) break;
      time = style.zone.At(change.to).trans;
      if (time >= absl::FromChrono(span.end)) break;
    }
    return clocks;
  }

  PageJson heatmap_of(const ReportHeatmap& heatmap) const {
    const HeatGrid& grid = heatmap.grid;
    PageJson rows = PageJson::array();
    for (size_t row = 0; row < grid.cpus.size(); ++row) {
      std::string letters;
      std::ranges::transform(grid.row(row), std::back_inserter(letters), cell_letter);
      rows.push_back({index_of(grid.cpus[row]), format_cpu_list({&grid.cpus[row], 1}), letters});
    }
    return {{"title", heatmap.title},
            {"unit", heatmap.unit},
            {"span", span_of(grid.span())},
            {"rows", std::move(rows)}};
  }

  PageJson moment_of(const ReportMoment& moment) {
    PageJson graphs = PageJson::array();
    for (const ReportGraph& graph : moment.graphs) graphs.push_back(graph_of(graph));
    // A range of CPUs is enough to draw a box, and does not grow with the host.
    const PageJson cpus =
        moment.cpus.empty() ? PageJson() : PageJson{moment.cpus.front(), moment.cpus.back()};
    return {{"span", span_of(moment.span)},
            {"cpus", cpus},
            {"title", moment.title},
            {"command", moment.command},
            {"function", shortened(moment.function, kLongestReportName)},
            {"graphs", std::move(graphs)},
            {"firstGraph", moment.first_graph},
            {"isUnusual", moment.is_unusual}};
  }

  PageJson timeline_of(const ReportTimeline& timeline) {
    PageJson tracks = PageJson::array();
    for (const ReportTrack& track : timeline.tracks) tracks.push_back(track_of(track, timeline.names));
    PageJson columns = PageJson::array();
    for (const WallInterval column : timeline.columns) columns.push_back(span_of(column));
    PageJson counters = PageJson::array();
    for (const auto& [name, unit, values] : timeline.counters) {
      PageJson numbers = PageJson::array();
      for (const auto& value : values)
        numbers.push_back(value ? PageJson(to_thousandths(*value)) : PageJson());
      counters.push_back({{"name", name}, {"unit", unit}, {"values", std::move(numbers)}});
    }
    return {{"span", span_of(timeline.span)},
            {"tracks", std::move(tracks)},
            {"columns", std::move(columns)},
            {"counters", std::move(counters)}};
  }

 private:
  int64_t time_of(WallTime time) const { return (time - origin_) / 1us; }

  size_t number_of(const FlameName& name) {
    const auto [entry, added] = numbers_.try_emplace({name.text, name.module, name.role}, numbers_.size());
    if (added)
      names_.push_back({shortened(name.text, kLongestReportName), shortened(name.module, kLongestReportName),
                        css_colour(flame_colour(name))});
    return entry->second;
  }

  PageJson graph_of(const ReportGraph& graph) {
    const auto weight = static_cast<double>(graph.frames.empty() ? 0 : graph.frames.front().value.weight);
    PageJson frames = PageJson::array();
    for (const auto& [name, depth, value, sides] : graph.frames) {
      const int64_t width =
          std::llround(static_cast<double>(value.weight) / std::max(weight, 1.0) * kWholeWidth);
      PageJson& frame = frames.emplace_back(PageJson{depth, number_of(graph.names[name]), width});
      if (graph.unit) {
        frame.insert(frame.end(), {to_thousandths(sides.before), to_thousandths(sides.after)});
      } else {
        frame.push_back(value.samples);
      }
    }
    PageJson functions = PageJson::array();
    for (const auto& [name, size, value, detail] : graph.functions)
      functions.push_back({number_of(name), to_thousandths(size), value, detail});
    return {{"tab", graph.tab},
            {"summary", graph.summary},
            {"notes", graph.notes},
            {"functions", std::move(functions)},
            {"frames", std::move(frames)},
            {"leftOut", graph.frames_left_out},
            {"noun", graph.counted_noun},
            {"microseconds", graph.weight_is_time && !graph.unit ? PageJson(weight / 1000) : PageJson()},
            {"unit", graph.unit ? PageJson(kDifferenceUnitNames[index_of(*graph.unit)]) : PageJson()}};
  }

  PageJson track_of(const ReportTrack& track, std::span<const FlameName> names) {
    const auto numbers_of = [&](std::span<const uint32_t> stack) {
      PageJson numbers = PageJson::array();
      for (const uint32_t name : stack) numbers.push_back(number_of(names[name]));
      return numbers;
    };
    PageJson stretches = PageJson::array();
    for (const ReportStretch& stretch : track.stretches) {
      PageJson& entry = stretches.emplace_back(span_of(stretch.span));
      entry.insert(entry.end(), {index_of(stretch.kind), stretch.label, std::lround(100 * stretch.share)});
      if (!stretch.stack.empty() || !stretch.waker.empty()) entry.push_back(numbers_of(stretch.stack));
      if (stretch.waker.empty()) continue;
      entry.insert(entry.end(),
                   {stretch.waker, stretch.wakers_track ? PageJson(*stretch.wakers_track) : PageJson(),
                    numbers_of(stretch.wakers_stack)});
    }
    PageJson calls = PageJson::array();
    for (const auto& [span, name, depth] : track.calls)
      calls.push_back({time_of(span.start), time_of(span.end), depth, number_of(names[name])});
    PageJson unseen = PageJson::array();
    for (const auto& [span, name, depth] : track.unseen)
      unseen.push_back({time_of(span.start), time_of(span.end), depth});
    return {{"title", track.title},
            {"owner", track.owner},
            {"part", track.part},
            {"colour", css_colour(process_colour(track.pid, track.tid))},
            {"stretches", std::move(stretches)},
            {"calls", std::move(calls)},
            {"unseen", std::move(unseen)}};
  }

  WallTime origin_;
  PageJson names_ = PageJson::array();
  absl::flat_hash_map<std::tuple<std::string, std::string, FrameRole>, size_t> numbers_;
};

PageJson page_colours() {
  PageJson heat = PageJson::array();
  for (int level = 0; level < kHeatLevels; ++level)
    heat.push_back(css_colour(heat_colour(static_cast<float>(level) / (kHeatLevels - 1))));
  constexpr int kGrowthSteps = 10;
  PageJson growth = PageJson::array();
  for (int step = -kGrowthSteps; step <= kGrowthSteps; ++step)
    growth.push_back(css_colour(growth_colour(static_cast<double>(step) / kGrowthSteps)));
  return {{"heat", std::move(heat)},
          {"growth", std::move(growth)},
          {"lost", css_colour(kLostColour)},
          {"noTicks", css_colour(kNoTicksColour)},
          {"runnable", css_colour(kRunnableColour)},
          {"label", css_colour(kFlameText)}};
}

}  // namespace

size_t report_bytes_of(const ReportTimeline& timeline) {
  PageEncoder encoder(timeline.span.start);
  const size_t own = inert_text(encoder.timeline_of(timeline)).size();
  return own + inert_text(encoder.names()).size();
}

std::string report_data(const Report& report) {
  const WallInterval selected = report.moments.front().span;
  // Times near the selection then take the fewest digits.
  PageEncoder encoder(report.timeline ? report.timeline->span.start : selected.start);
  PageJson data{{"colours", page_colours()},
                {"hasWallClock", report.style.wall_clock},
                {"firstLetter", int{kFirstCellLetter}},
                {"stretchKinds", kStretchKindNames},
                {"heatmaps", PageJson::array()},
                {"notes", PageJson::array()}};
  data["clocks"] = encoder.clocks_of(
      report.style, report.heatmaps.empty() ? selected : report.heatmaps.front().grid.span());
  for (const ReportHeatmap& heatmap : report.heatmaps)
    data["heatmaps"].push_back(encoder.heatmap_of(heatmap));
  for (const ReportMoment& moment : report.moments) data["moments"].push_back(encoder.moment_of(moment));
  // The page has the whole texts already.
  constexpr size_t kLongestTip = 120;
  for (const auto* list : {&report.notes, &report.marks}) {
    for (const ReportNote& note : *list)
      data["notes"].push_back({{"span", encoder.span_of(note.span)},
                               {"text", shortened(note.text, kLongestTip)},
                               {"isMark", list == &report.marks}});
  }
  data["timeline"] = report.timeline ? encoder.timeline_of(*report.timeline) : PageJson();
  data["names"] = encoder.names();
  return inert_text(data);
}

}  // namespace corescope
