#pragma once

#include <memory>

#include "formats/model/dictionary_builder.h"
#include "formats/model/samples.h"
#include "symbolizer/machine.h"

namespace corescope {

/// Turns perf records, in time order across all CPUs, into samples with named stacks. Belongs to one thread.
class Symbolizer {
 public:
  explicit Symbolizer(Machine& machine);
  ~Symbolizer();

  void add_running(const ProcessSnapshot& process);

  /// Takes note of any record but a sample.
  void observe(const PerfRecord& record);

  Sample name(const SampleRecord& sample, CpuId cpu, MonoTime time);

  /// What the ids of samples refer to.
  const DictionaryBuilder& names() const;

  /// Empties the dictionary, for a new segment.
  void start_dictionary();

  /// Frees what is no longer needed. Call about once a second.
  void tidy(MonoTime now);

  bool has_kernel_names() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace corescope
