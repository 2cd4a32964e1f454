#pragma once

#include <memory>

#include "formats/model/dictionary_builder.h"
#include "formats/model/samples.h"
#include "formats/model/stack_problems.h"
#include "symbolizer/errands.h"
#include "symbolizer/memory_share.h"

namespace corescope {

/// The most bytes of each thing that follows what other programs do.
struct SymbolizerLimits {
  size_t tables = MemoryShare::kUnlimited;  ///< Of ELF files, with those that are being read.
  size_t jit_names = MemoryShare::kUnlimited;
  size_t processes = MemoryShare::kUnlimited;  ///< With their threads and mappings.
  size_t dictionary = MemoryShare::kUnlimited;
};

/// A sample on its way to its names.
class Naming {
 public:
  Naming();
  Naming(Naming&&) noexcept;
  Naming& operator=(Naming&&) noexcept;
  ~Naming();

  bool is_done() const { return !rest_; }
  /// True if what it was last waiting for has come.
  bool has_news() const { return attempt.wait && attempt.wait->is_over; }
  /// Of all that it keeps in order to go on.
  size_t memory() const;

  /// Its thread and its stack are valid once it is done.
  Sample sample;
  /// The latest. Its `lack` is that of all of them.
  Attempt attempt;

 private:
  friend class Symbolizer;
  struct Rest;
  std::unique_ptr<Rest> rest_;
};

/// Turns perf records, in time order across all CPUs, into samples with named stacks. Belongs to one thread.
class Symbolizer {
 public:
  /// Reads files itself, and takes all the memory that they need.
  explicit Symbolizer(Machine& machine);
  /// Leaves all that can hang to `errands`.
  Symbolizer(Machine& machine, Errands& errands, const SymbolizerLimits& limits);
  ~Symbolizer();

  void add_running(const ProcessSnapshot& process);

  /// Reads the runtimes of the processes so far, so that their first samples have all their frames. False
  /// while it waits for errands.
  bool meet_runtimes();

  /// Takes note of any record but a sample.
  void observe(const PerfRecord& record);

  /// Only makes `begin` quicker, for samples that are about to come. Their stacks may be garbage.
  void look_ahead(std::span<const SampleRecord* const> samples);

  /// Never waits. A result that is not done has copied all that it needs, and may be dropped.
  Naming begin(const SampleRecord& sample, CpuId cpu, MonoTime time);
  /// Without `may_wait`, it is done afterwards. It must be, before the dictionary is emptied.
  void resume(Naming& naming, bool may_wait);
  /// Takes the results of errands. False if there were none.
  bool collect();

  /// Sends the errands that serve many samples at once. Call when no more samples are about to begin or
  /// resume.
  void send_errands();

  /// All four in one, for a symbolizer that reads files itself.
  Sample name(const SampleRecord& sample, CpuId cpu, MonoTime time);

  /// What the ids of samples refer to.
  const DictionaryBuilder& names() const;

  /// For names that no sample brings.
  DictionaryBuilder& names();

  /// Empties the dictionary, for a new segment. Returns the old one.
  DictionaryBuilder start_dictionary();

  /// Frees what is no longer needed. Call about once a second.
  void tidy(MonoTime now);

  bool has_kernel_names() const;
  /// Empty if it is unknown. It adds nothing to the dictionary.
  std::string_view kernel_function_at(uint64_t address) const;

  /// How long samples may wait before they come here, for the sake of processes whose memory is needed.
  Nanos patience() const;
  /// True if a recent sample was of a process whose language's frames are read.
  bool sees_languages() const;
  /// The CPU time that errands have spent on walking samples.
  Nanos time_in_runtimes() const;
  /// Each is given once for each dictionary.
  std::vector<StackProblem> take_problems();

 private:
  class State;
  std::unique_ptr<Errands> own_errands_;
  std::unique_ptr<State> state_;
};

}  // namespace corescope
