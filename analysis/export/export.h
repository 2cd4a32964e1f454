#pragma once

#include "analysis/export/sample_walk.h"
#include "formats/export/exporter.h"

namespace corescope {

/// Takes the share that is done, from 0 to 1.
using WalkProgress = std::function<void(double)>;

/// Both return the number of samples written.
uint64_t export_samples(const Recording& recording, const Query& query, const std::string& title,
                        ExporterMaker maker, OutputFile& out, const WalkProgress& progress);

/// Writes one segment that holds the selection with its names, its lines, its gaps and its degradations.
uint64_t extract_segment(const Recording& recording, const Query& query, WalkedEvents events, OutputFile& out,
                         const WalkProgress& progress);

}  // namespace corescope
