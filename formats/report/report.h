// What the page about an incident shows. All text is printable, and a part in backquotes is a command.
#pragma once

#include <optional>

#include "formats/model/heat_grid.h"
#include "formats/report/report_graph.h"
#include "formats/report/report_timeline.h"
#include "formats/text/time_style.h"

namespace corescope {

/// A label and its value.
using ReportFact = std::pair<std::string, std::string>;

struct ReportCause {
  std::string sentence;  ///< The cause, or that there is none.
  bool is_found = false;
  std::vector<ReportFact> facts;
  std::vector<std::string> evidence;
  std::vector<std::string> stack;  ///< From the root.
  std::string function;
  std::string next;
};

struct ReportFinding {
  bool is_found = false;
  std::string label, check, summary, next;
};

/// A user's note or a mark.
struct ReportNote {
  WallInterval span;
  std::string subject, text;
};

struct ReportHeatmap {
  std::string title;
  HeatGrid grid;
  std::string unit;  ///< What follows a percentage: "busy", or "of 16 threads waiting".
};

/// The selection or a spike, with its flame graphs.
struct ReportMoment {
  WallInterval span;
  std::vector<CpuId> cpus;  ///< Empty for all.
  std::string title;
  std::string command;   ///< It opens the window on this.
  std::string function;  ///< The one to point out; empty if there is none.
  std::vector<ReportGraph> graphs;
  size_t first_graph = 0;
  // Only of a spike.
  bool is_unusual = false;
  std::string process, pattern, shares;
};

struct Report {
  std::string title;
  TimeStyle style;
  ReportCause cause;
  std::string checked;  ///< What the findings are about.
  std::vector<ReportFinding> findings;
  std::vector<ReportNote> notes, marks;
  /// The first has the longest time, and the page opens on the last. There are none without times or CPUs.
  std::vector<ReportHeatmap> heatmaps;
  std::vector<ReportMoment> moments;  ///< The selection, and then the spikes.
  std::optional<ReportTimeline> timeline;
  std::vector<std::string> losses;    ///< What the selection lacks, or has in a poorer form.
  std::vector<std::string> left_out;  ///< What the page does not show, and why.
  std::vector<ReportFact> recording;
};

/// One file that asks for no other.
std::string report_html(const Report& report);

}  // namespace corescope
