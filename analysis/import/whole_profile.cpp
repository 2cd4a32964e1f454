#include "analysis/import/whole_profile.h"

#include "analysis/import/readers.h"
#include "formats/text/quantities.h"

namespace corescope {

std::string read_whole_profile(InputStream& input) {
  constexpr uint64_t kMaxBytes = uint64_t{1} << 30;
  // Real profiles pack to between a half and a twentieth.
  constexpr uint64_t kMaxPackingRatio = 100;
  constexpr uint64_t kAlwaysAllowed = uint64_t{16} << 20;
  std::string bytes;
  for (std::string_view piece = input.peek(1); !piece.empty(); piece = input.peek(1)) {
    bytes += piece;
    input.skip(piece.size());
    if (bytes.size() > kMaxBytes)
      throw MalformedData("it is larger than the limit of {}; profile for less long", format_size(kMaxBytes));
    if (bytes.size() > std::max(kAlwaysAllowed, kMaxPackingRatio * input.stored_bytes())) {
      throw MalformedData(
          "it unpacks to more than the limit of {} times its size; if it is sound, unpack it first",
          kMaxPackingRatio);
    }
  }
  return bytes;
}

ExpansionBudget::ExpansionBudget(uint64_t stored_bytes, uint64_t unpacked_bytes) {
  // Enough for V8's deepest stacks, of 255 frames, at every node of a well packed file.
  constexpr uint64_t kPerStoredByte = 256;
  constexpr uint64_t kPerUnpackedByte = 32;
  constexpr uint64_t kAlwaysAllowed = uint64_t{32} << 20;
  bytes_left_ = kAlwaysAllowed + std::min(kPerStoredByte * stored_bytes, kPerUnpackedByte * unpacked_bytes);
}

void ExpansionBudget::spend_on_text(size_t bytes) {
  if (bytes > bytes_left_)
    throw MalformedData(
        "its stacks and names repeat past the limit for a file of its size; check that it is not damaged");
  bytes_left_ -= bytes;
}

void ExpansionBudget::spend_on_stack(size_t frames) {
  if (frames > kMaxImportedFrames) {
    throw MalformedData("a stack has more frames than the limit of {}; check that it is not damaged",
                        format_count(kMaxImportedFrames));
  }
  spend_on_text(frames * sizeof(FrameId));
}

}  // namespace corescope
