#pragma once

#include "symbolizer/code/code_module.h"
#include "symbolizer/code/process_runtimes.h"

namespace corescope {

FrameId intern_runtime_frame(const RuntimeFrame& frame, OpenDictionary& names);

/// Makes one stack of a sample's native frames and those of its language.
class LanguageFrames {
 public:
  LanguageFrames(Machine& machine, OpenDictionary& names, const std::shared_ptr<MemoryShare>& share)
      : machine_(machine), names_(names), current_{MemoryClaim(share)}, earlier_{MemoryClaim(share)} {}

  void remember(const CapturedCodeRecord& record);

  /// For a process with a `captured` runtime. The user frames are those from `first` on, and each has one of
  /// `stack_pointers`. False if the outer frames of the language are missing.
  bool add_captured(const ProcessRuntimes& own, std::string_view captured,
                    std::span<const uint64_t> stack_pointers, FrameList& frames, size_t first);

  /// Marks those of a runtime's own frames that only carry out the language's.
  void mark_plumbing(const ProcessRuntimes& own, std::span<FrameId> user_frames);

 private:
  /// What is known of a frame of the current dictionary.
  struct FrameSort {
    FrameId folded = kUnnamedFrame;
    bool is_sorted = false;
    bool is_of_language = false;
    bool is_nameless = false;
    Plumbing plumbing = Plumbing::none;
  };
  struct CapturedCode {
    MemoryClaim claim;
    absl::flat_hash_map<uint64_t, std::string> by_id{};
  };

  void follow_dictionary();
  FrameSort& sort_of(FrameId id, const ProcessRuntimes& own) {
    return index_of(id) < sorts_.size() && sorts_[index_of(id)].is_sorted ? sorts_[index_of(id)]
                                                                          : new_sort_of(id, own);
  }
  FrameSort& new_sort_of(FrameId id, const ProcessRuntimes& own);
  FrameId folded_copy_of(FrameId id);
  /// `kUnnamedFrame` for one that is not shown.
  FrameId frame_of(const CapturedFrame& captured, const Runtime& runtime);
  void have_code_sent_again();

  Machine& machine_;
  OpenDictionary& names_;
  /// When the first is full it takes the place of the second, and what is still in use is sent again.
  CapturedCode current_;
  CapturedCode earlier_;
  MonoTime next_request_;

  uint64_t dictionary_number_ = 0;
  std::vector<FrameSort> sorts_;
  absl::flat_hash_map<FunctionId, Plumbing> plumbing_;
  absl::flat_hash_map<std::pair<uint64_t, int32_t>, FrameId> captured_frames_;

  /// For one sample at a time.
  std::vector<NativeFrame> native_;
  std::vector<CapturedFrame> placed_;
  FrameList native_ids_;
};

}  // namespace corescope
