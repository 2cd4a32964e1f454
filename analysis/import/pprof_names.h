#pragma once

#include "analysis/import/named_frames.h"
#include "analysis/import/whole_profile.h"
#include "formats/import/pprof_meaning.h"
#include "formats/model/dictionary_builder.h"
#include "formats/model/source_lines.h"

namespace corescope {

/// Puts the stacks and threads of a pprof file into the dictionary of one segment.
class PprofNames {
 public:
  /// All arguments must outlive it. `lines` must be empty.
  PprofNames(const PprofProfile& profile, SourceLines& lines, ExpansionBudget& budget)
      : profile_(profile), lines_(lines), budget_(budget) {}

  /// With no time and no weight.
  Sample sample_of(const PprofRow& row, const PprofOrigin& origin, SampleTrigger trigger);

  const DictionaryBuilder& builder() const { return builder_; }

 private:
  struct Place {
    FrameId frame{};
    FrameClues clues;
  };

  Place place_of(uint64_t location_id);
  ModuleId module_of(const PprofLocation& location);
  FunctionId function_of(ModuleId module, uint64_t function_id);
  void add_lines(FrameId frame, const PprofLocation& location);
  bool is_note(uint64_t location_id, std::string_view note) const;
  std::string_view paid_for(std::string_view text);

  const PprofProfile& profile_;
  SourceLines& lines_;
  ExpansionBudget& budget_;
  DictionaryBuilder builder_;
  StackHint hint_;
  std::vector<FrameId> frames_;
  absl::flat_hash_map<uint64_t, Place> places_;
  /// By mapping, whether the address is in the kernel's half, and whether it has a name.
  absl::flat_hash_map<std::tuple<uint64_t, bool, bool>, ModuleId> modules_;
  absl::flat_hash_map<std::pair<ModuleId, uint64_t>, FunctionId> functions_;
  /// By where the path lies in the profile's bytes, which takes no pass over it.
  absl::flat_hash_map<const char*, uint32_t> files_;
};

}  // namespace corescope
