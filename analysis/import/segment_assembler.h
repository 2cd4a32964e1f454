#pragma once

#include <bitset>

#include "analysis/import/import_options.h"
#include "analysis/import/stray_times.h"
#include "analysis/notes/note.h"
#include "formats/bytes/file.h"
#include "formats/model/dictionary_builder.h"
#include "formats/model/samples.h"
#include "formats/model/segment_header.h"
#include "formats/model/source_lines.h"
#include "formats/perf/busy_rate_estimator.h"

namespace corescope {

/// What the files of one import share.
struct ImportRun {
  const ImportOptions& options;
  /// Temporary files.
  std::vector<File> segments;
  std::optional<Nanos> given_clock_offset;
};

/// Makes segments of one file's samples, which may come in any order. A header must say what only all of a
/// segment's samples show, such as its CPUs and its rate, so it holds a bounded number of them.
class SegmentAssembler {
 public:
  SegmentAssembler(ImportRun& run, const std::string& source, NoteSink warn);

  /// Events of one name are stored as one, and so are those of a hybrid processor's kinds of core. A period
  /// of 0 is estimated from the samples.
  EventId intern_event(const EventInfo& event);
  void add(CpuId cpu, EventId event, Sample sample);
  void add_gap(const Gap& gap);

  /// The caller should then flush, and start an empty dictionary.
  bool is_full(const DictionaryBuilder& names) const;
  void flush(const DictionaryBuilder& names);
  /// Flushes. Throws if the file had no sample.
  void finish(const DictionaryBuilder& names);

  std::map<std::string, std::string> facts;
  std::optional<ClockPair> clock;
  bool has_times = true;
  /// For the frames of the current dictionary. A flush empties it.
  SourceLines lines;

 private:
  struct Placed {
    CpuId cpu{};
    EventId event{};
    uint32_t spelling = 0;
    Sample sample;
  };
  /// An event as the file names it.
  struct Spelling {
    std::string name;
    EventId event{};
  };

  void drop_impossible_times();
  EventInfo describe(EventId event);
  std::map<CpuId, uint64_t> estimate_busy_rates(EventId event);
  /// As they do in frequency mode.
  bool weights_vary(EventId event) const;
  Nanos estimate_period(EventId event, const std::string& name) const;
  SegmentHeader make_header(MonoTime start);

  ImportRun& run_;
  NoteSink warn_;
  std::vector<Spelling> spellings_;
  std::vector<EventInfo> events_;
  std::map<EventId, BusyRateEstimator> busy_rates_;
  StrayTimes stray_times_;
  uint64_t impossible_times_ = 0;
  MonoTime first_impossible_time_;
  std::bitset<index_of(kUnknownCpu) + 1> has_cpu_;
  std::vector<Placed> samples_;
  std::vector<Gap> gaps_;
  std::optional<MonoTime> reached_;
};

/// Throws past the limit.
CpuId checked_cpu(uint64_t number);

}  // namespace corescope
