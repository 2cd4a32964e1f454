#include "recorder/pipeline/batch.h"

namespace corescope {

std::string_view Batch::keep(std::string_view bytes) {
  if (bytes.empty()) return {};
  if (kept_.empty() || kept_.back().capacity() - kept_.back().size() < bytes.size()) {
    constexpr size_t kPieceBytes = size_t{16} << 10;
    kept_.emplace_back().reserve(std::max(kPieceBytes, bytes.size()));
    kept_bytes_ += kept_.back().capacity();
  }
  std::string& piece = kept_.back().append(bytes);
  return std::string_view(piece).substr(piece.size() - bytes.size());
}

const CapturedExtras* Batch::keep(CapturedExtras extras) {
  extras.other_stack = keep(extras.other_stack);
  if (extras.frames) extras.frames = keep(*extras.frames);
  kept_bytes_ += sizeof extras;
  return &extras_.emplace_back(extras);
}

size_t Batch::recall_stacks(size_t budget) {
  const size_t first = progress_.load(std::memory_order_acquire);
  if (first >= records.size()) return 0;
  copies_.resize(records.size());
  size_t copied = 0;
  for (size_t position = first; position < records.size(); ++position) {
    const auto* sample = std::get_if<SampleRecord>(&records[position].body);
    if (sample == nullptr || copied + sample->stack.size() > budget) continue;
    copies_[position] = sample->stack;
    copied += sample->stack.size();
  }
  // In this order: whoever sees the bit in `progress_`, and so clears it, also sees the flag from then on.
  recalled_.store(true, std::memory_order_release);
  progress_.fetch_or(kRecalled, std::memory_order_acq_rel);
  return copied;
}

}  // namespace corescope
