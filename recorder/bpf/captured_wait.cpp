#include "recorder/bpf/captured_wait.h"

#include "symbolizer/unwind/unwind_rule.h"

namespace corescope {

void CapturedWait::add_piece(const capture_header& header, std::string_view bytes) {
  if (header.kind == CAPTURE_STACK) stack = MemoryCopy{header.base, bytes}.from(header.sp);
  if (header.kind == CAPTURE_FRAMES) frames = bytes;
  if (header.kind != CAPTURE_OTHER_STACK) return;
  other_stack = bytes;
  other_place = header;
}

}  // namespace corescope
