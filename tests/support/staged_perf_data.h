#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <string>
#include <vector>

#include "formats/bytes/byte_writer.h"
#include "formats/model/time.h"

namespace corescope {

/// A perf.data file of two events, cpu-clock with the id 1 and page-faults with the id 2.
struct StagedPerfData {
  /// `chain` starts with one of the kernel's markers.
  void add_sample(Nanos time, uint32_t cpu, int32_t pid, const std::vector<uint64_t>& chain,
                  uint64_t event = 1);
  void add_comm(Nanos time, int32_t pid, const std::string& comm);
  /// In the form of before Linux 3.12.
  void add_mapping(Nanos time, int32_t pid, uint64_t start, uint64_t offset, const std::string& path);
  void add_lost(Nanos time, uint64_t count);
  /// Any record, with the fields that end the kernel's if `time` is given.
  void add_record(uint32_t type, std::string body, std::optional<Nanos> time = {}, uint16_t misc = 0);
  /// Packs the records so far into ones of `type`, in pieces that cut records.
  void compress(uint32_t type);

  std::string file_mode() const;
  std::string pipe_mode() const;

  /// Beside the identifier, address, task, time, CPU and period. Set it before adding samples.
  uint64_t more_fields = PERF_SAMPLE_CALLCHAIN;
  size_t attributes_size = 128;
  std::string architecture = "x86_64";
  /// Wall time minus the samples' clock; none if 0.
  Nanos clock_offset{};
  std::string records;
};

}  // namespace corescope
