#pragma once

#include "analysis/export/export.h"
#include "answers/answer.h"

namespace corescope {

struct ExportFormat {
  std::string_view name;
  ExporterMaker maker;
  bool needs_times = false;
  bool is_binary = false;
};

inline constexpr std::array<ExportFormat, 6> kExportFormats = {{{"pprof", pprof_exporter, false, true},
                                                                {"speedscope", speedscope_exporter},
                                                                {"perfetto", trace_exporter, true},
                                                                {"perf-script", perf_script_exporter, true},
                                                                {"csv", csv_exporter},
                                                                {"jsonl", json_lines_exporter}}};

struct ExportRequest {
  ExportFormat format;
  bool with_idle = false;
};

enum class ExtractReach : uint8_t {
  selection,
  /// All CPUs and threads, the time that answers about the selection look at, and the notes of that time.
  with_context,
};

/// Neither finishes `out`.
Answer answer_export(const AnswerScope& scope, const ExportRequest& request, OutputFile& out,
                     const WalkProgress& progress);
/// One segment. It has every kind and event unless the scope's text names some.
Answer answer_extract(const AnswerScope& scope, OutputFile& out, const WalkProgress& progress,
                      ExtractReach reach = ExtractReach::selection);

}  // namespace corescope
