#pragma once

#include "formats/model/dictionary_builder.h"
#include "formats/model/source_lines.h"
#include "formats/model/waits.h"

namespace corescope {

/// Copies the entries that are used from one dictionary into another. All arguments must outlive it.
class NameCopier {
 public:
  NameCopier(const Dictionary& source, DictionaryBuilder& names) : source_(source), names_(names) {}
  /// The lines of the frames go along.
  NameCopier(const Dictionary& source, const SourceLines& source_lines, DictionaryBuilder& names,
             SourceLines& lines)
      : source_(source), source_lines_(&source_lines), names_(names), lines_(&lines) {}

  ThreadStack copy(ThreadStack task);
  ThreadWait copy(ThreadWait wait);

 private:
  ThreadId copy_thread(size_t id);
  StackId copy_stack(size_t id);
  FrameId copy_frame(FrameId id);

  const Dictionary& source_;
  const SourceLines* source_lines_ = nullptr;
  DictionaryBuilder& names_;
  SourceLines* lines_ = nullptr;
  absl::flat_hash_map<ThreadId, ThreadId> threads_;
  absl::flat_hash_map<StackId, StackId> stacks_;
  absl::flat_hash_map<FrameId, FrameId> frames_;
  StackHint hint_;
};

}  // namespace corescope
