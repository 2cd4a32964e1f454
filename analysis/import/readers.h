#pragma once

#include "analysis/import/segment_assembler.h"
#include "formats/import/import_limits.h"
#include "formats/import/input_stream.h"

// Each reads one kind of input to its end, and throws `MalformedData` past a limit.

namespace corescope {

/// `written` is when the file was last changed, and `kallsyms_beside` are those in its folder.
void import_perf_data(InputStream input, WallTime written, std::vector<std::string> kallsyms_beside,
                      const ImportOptions& options, const ReadProgress& progress, SegmentAssembler& out,
                      const NoteSink& warn);
void import_perf_script(InputStream& input, SegmentAssembler& out, const NoteSink& warn);
void import_folded(InputStream& input, SegmentAssembler& out, const NoteSink& warn);
void import_pprof(InputStream& input, SegmentAssembler& out, const NoteSink& warn);
void import_cpu_profile(InputStream& input, SegmentAssembler& out, const NoteSink& warn);

void import_sysstat(InputStream& input, bool is_json, const std::string& source, ImportRun& run,
                    const NoteSink& warn);
void import_series(InputStream& input, const std::string& source, ImportRun& run, const NoteSink& warn);

/// Counts the lines of a text that had some fault.
class FaultyLines {
 public:
  void add(uint64_t line) { first_ = count_++ == 0 ? line : first_; }
  /// `what` follows "3 lines" or "1 line".
  void report(std::string_view what, const NoteSink& warn) const;

 private:
  uint64_t count_ = 0;
  uint64_t first_ = 0;
};

void check_depth(size_t frames, uint64_t line);

}  // namespace corescope
