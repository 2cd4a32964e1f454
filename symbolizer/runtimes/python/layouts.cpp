#include "symbolizer/runtimes/python/layouts.h"

#include <array>
#include <utility>

#include "symbolizer/unwind/unwind_rule.h"

namespace corescope {
namespace {

// The numbers are those of each version's own headers, on a 64-bit machine.

constexpr python_layout kPython39 = {
    .runtime_interpreters = 32,
    .interpreter_next = 0,
    .interpreter_threads = 8,
    .thread_id = 176,
    .thread_frame = 24,
    .thread_c_frame = PYTHON_ABSENT,
    .c_frame_current = PYTHON_ABSENT,
    .frame_bytes = 112,
    .frame_previous = 24,
    .frame_code = 32,
    .frame_instruction = 104,
    .frame_is_entry = PYTHON_ABSENT,
    .frame_owner = PYTHON_ABSENT,
    .object_type = 8,
    .object_size = 16,
    .code_name = 112,
    .code_full_name = 112,
    .code_file = 104,
    .code_first_line = 40,
    .code_lines = 120,
    .text_state_shift = 2,
    .ascii_text = 48,
    .other_text = 72,
};

constexpr python_layout kPython310 = [] {
  python_layout layout = kPython39;
  layout.thread_c_frame = 48;
  layout.c_frame_previous = 8;
  layout.frame_instruction = 96;
  return layout;
}();

constexpr python_layout kPython311 = [] {
  python_layout layout = kPython39;
  layout.runtime_interpreters = 40;
  layout.interpreter_threads = 16;
  layout.thread_id = 152;
  layout.thread_c_frame = 56;
  layout.c_frame_current = 8;
  layout.c_frame_previous = 16;
  layout.frame_bytes = 72;
  layout.frame_previous = 48;
  layout.frame_instruction = 56;
  layout.frame_is_entry = 68;
  layout.code_instructions = 184;
  layout.code_name = 120;
  layout.code_full_name = 128;
  layout.code_file = 112;
  layout.code_first_line = 72;
  layout.code_lines = 136;
  return layout;
}();

constexpr python_layout kPython312 = [] {
  python_layout layout = kPython311;
  layout.interpreter_threads = 72;
  layout.thread_id = 136;
  layout.c_frame_current = 0;
  layout.c_frame_previous = 8;
  layout.frame_previous = 8;
  layout.frame_code = 0;
  layout.frame_is_entry = PYTHON_ABSENT;
  layout.frame_owner = 70;
  layout.code_instructions = 192;
  layout.code_first_line = 68;
  layout.ascii_text = 40;
  layout.other_text = 56;
  return layout;
}();

/// Where the parts of _Py_DebugOffsets begin, in words. Each part begins with the size of its structure.
struct PublishedParts {
  size_t thread;
  size_t thread_id;  ///< Within that part.
  size_t frame;
  size_t code;
};
constexpr unsigned kFirstPublishing = 13;
constexpr auto kPublishedParts =
    std::to_array<PublishedParts>({{19, 5, 28, 34}, {22, 5, 31, 39}, {22, 8, 39, 47}});

std::optional<python_layout> published_layout(unsigned minor, std::string_view runtime) {
  constexpr size_t kRuntimePart = 3;
  constexpr size_t kInterpreterPart = 6;
  const PublishedParts parts = kPublishedParts[minor - kFirstPublishing];
  const auto word = [runtime](size_t place) {
    uint64_t value = UINT64_MAX;
    MemoryCopy{0, runtime}.read(place * sizeof value, value);
    return value;
  };
  bool makes_sense =
      runtime.starts_with("xdebugpy") && word(parts.thread + 2) == 8 && word(parts.frame + 1) == 8;
  const auto take = [&]<class Field>(Field& field, size_t part, size_t place) {
    const uint64_t offset = word(part + place);
    makes_sense = makes_sense && offset < word(part) && std::in_range<Field>(offset);
    field = static_cast<Field>(offset);
  };

  python_layout layout = kPython312;
  layout.thread_c_frame = layout.c_frame_current = PYTHON_ABSENT;
  take(layout.runtime_interpreters, kRuntimePart, 2);
  take(layout.interpreter_next, kInterpreterPart, 2);
  take(layout.interpreter_threads, kInterpreterPart, 3);
  take(layout.thread_frame, parts.thread, 4);
  take(layout.thread_id, parts.thread, parts.thread_id);
  take(layout.frame_code, parts.frame, 2);
  take(layout.frame_instruction, parts.frame, 3);
  take(layout.frame_bytes, parts.frame, 4);
  take(layout.frame_owner, parts.frame, 5);
  take(layout.code_file, parts.code, 1);
  take(layout.code_name, parts.code, 2);
  take(layout.code_full_name, parts.code, 3);
  take(layout.code_lines, parts.code, 4);
  take(layout.code_first_line, parts.code, 5);
  take(layout.code_instructions, parts.code, 9);
  if (const bool is_free_threaded = word(2) != 0; is_free_threaded) {
    // Every object has two more words for its owner and its counts.
    for (__u8* offset : {&layout.object_type, &layout.object_size, &layout.ascii_text, &layout.other_text})
      *offset += 16;
    if (minor > kFirstPublishing) {
      layout.text_state_shift = 8;
      take(layout.frame_copy_index, parts.frame, 7);
      take(layout.code_thread_copies, parts.code, 10);
    }
  }
  return makes_sense ? std::optional(layout) : std::nullopt;
}

}  // namespace

std::optional<python_layout> python_layout_of(unsigned minor, std::string_view runtime) {
  constexpr unsigned kOldest = 9;
  static constexpr std::array kFixed = {kPython39, kPython310, kPython311, kPython312};
  if (minor - kOldest < kFixed.size()) return kFixed[minor - kOldest];
  if (minor - kFirstPublishing < kPublishedParts.size()) return published_layout(minor, runtime);
  return std::nullopt;
}

}  // namespace corescope
