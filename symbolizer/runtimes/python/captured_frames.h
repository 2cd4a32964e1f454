#pragma once

// What the recorder's BPF program is told about a CPython, and what it reports. It is C, for both sides.

#include <linux/types.h>

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming)

enum {
  PYTHON_MOST_FRAMES = 1024,
  PYTHON_NAME_BYTES = 256,
  PYTHON_FILE_BYTES = 512,
  PYTHON_MOST_LINE_BYTES = 32768,
  /// In place of an offset, for a field that this version lacks.
  PYTHON_ABSENT = 255,
};

/// Where one build keeps things. All but the first two are offsets in its structures.
struct python_layout {
  __u64 runtime;    ///< The address of _PyRuntime; 0 for no Python.
  __u64 code_type;  ///< That of PyCode_Type.
  __u16 runtime_interpreters;
  __u16 interpreter_next;
  __u16 interpreter_threads;
  __u16 thread_id;
  __u16 thread_frame;  ///< Its innermost frame, or else its C frame, which has that.
  __u16 code_instructions;
  __u16 code_thread_copies;  ///< The bytecode of each thread, in a free-threaded build.
  __u8 thread_c_frame;       ///< The C frame is a local variable of each call of the interpreter's loop.
  __u8 c_frame_current;
  __u8 c_frame_previous;
  __u8 frame_bytes;
  __u8 frame_previous;
  __u8 frame_code;
  __u8 frame_instruction;  ///< An address if there are `code_instructions`, and otherwise an index.
  __u8 frame_is_entry;     ///< The first frame of a call of the loop. Without it, each has a call of its own.
  __u8 frame_owner;        ///< From 3 on, it is no function's, and lies on the C stack.
  __u8 frame_copy_index;
  __u8 object_type;
  __u8 object_size;
  __u8 code_name;
  __u8 code_full_name;
  __u8 code_file;
  __u8 code_first_line;
  __u8 code_lines;
  __u8 text_state_shift;  ///< Of the bits that follow `interned`.
  __u8 ascii_text;        ///< Where the characters are.
  __u8 other_text;
};

/// A sample has a list of these, innermost first.
struct python_frame {
  /// A hash of the code object's address and contents; 0 for a frame that only has a `place`, and 1 where the
  /// walk could not go on.
  __u64 code;
  __s32 instruction;  ///< In the version's own unit.
  /// If the call of the loop that runs this frame ends with it: an address in that call's native frame, less
  /// the stack pointer. Otherwise 0.
  __u32 place;
};

/// Sent when a code object is first seen. The table of its lines follows.
struct python_code {
  __s32 first_line;
  __u32 line_bytes;
  __u16 name_bytes;
  __u16 file_bytes;
  __u16 name_width;  ///< The bytes of a character.
  __u16 file_width;
  char name[PYTHON_NAME_BYTES];
  char file[PYTHON_FILE_BYTES];
};

// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)
