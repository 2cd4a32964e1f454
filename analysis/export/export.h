#pragma once

#include "analysis/export/sample_walk.h"
#include "formats/export/exporter.h"

namespace corescope {

/// Takes the share that is done, from 0 to 1.
using WalkProgress = std::function<void(double)>;

/// What an exported file says of itself. All of it is printable.
struct ExportWords {
  std::string title;
  std::string losses;                 ///< Empty if there are none.
  std::vector<std::string> degraded;  ///< A sentence for the pauses, and one for each cause of degradation.
};

/// Both return the number of samples written.
uint64_t export_samples(const Inquiry& inquiry, const Query& query, const ExportWords& words,
                        ExporterMaker maker, OutputFile& out, const WalkProgress& progress);

struct ExtractOptions {
  /// Changes the facts that an extract takes from its first segment.
  std::function<void(std::map<std::string, std::string>& facts)> edit_facts;
  /// It also has the threads and stacks that it does not use, in their order. Answers break ties by that
  /// order.
  bool keeps_all_names = false;
};

/// Writes one segment that holds the selection with its names, its lines, its gaps and its degradations.
uint64_t extract_segment(const Inquiry& inquiry, const Query& query, WalkedEvents events, OutputFile& out,
                         const WalkProgress& progress, const ExtractOptions& options = {});

}  // namespace corescope
