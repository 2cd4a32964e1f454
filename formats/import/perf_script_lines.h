#pragma once

#include <optional>
#include <string_view>

#include "formats/model/ids.h"
#include "formats/model/time.h"

// The grammar of single lines of `perf script`, where any field may be absent:
//
//   comm pid/tid [cpu] misc date time-of-day seconds: period event: rest
//   <tab> address symbol+0xoffset (file)

namespace corescope {

/// What marks the first line of a sample in one file.
enum class ScriptStyle : uint8_t {
  timed,
  untimed,  ///< An event or a CPU.
  bare,     ///< Only that frames follow it.
  flat,     ///< Every line is one, with no time, and ends in its only frame.
};

/// Empty if `start` is not the start of `perf script` text.
std::optional<ScriptStyle> script_style_of(std::string_view start);

/// What pasting has done to the white space of one file. perf's columns otherwise say what a line is.
struct ScriptSpacing {
  bool lost_tabs = false;
  bool frames_have_files = false;
  /// Runs of spaces are gone, and every sample's line has two numbers before its event.
  bool has_unpadded_periods = false;
};

ScriptSpacing script_spacing_of(std::string_view start);

struct ScriptHeader {
  std::string_view comm;
  std::optional<Pid> pid;
  std::optional<Pid> tid;
  std::optional<uint64_t> cpu;
  std::optional<MonoTime> time;
  std::optional<uint64_t> period;
  std::string_view event;
  std::string_view rest;
};

std::optional<ScriptHeader> parse_script_header(std::string_view line, ScriptStyle style,
                                                ScriptSpacing spacing = {});

/// The word of a sample's line that has the form of its time, whatever its value; empty if there is none.
std::string_view time_word_in(std::string_view line);

struct ScriptFrame {
  uint64_t address = 0;
  std::string_view symbol;  ///< Both are empty if unknown.
  std::string_view file;
  std::optional<uint64_t> offset;
  bool is_cut = false;    ///< The line ends inside the file's name.
  bool has_file = false;  ///< Even if it is "[unknown]".
};

std::optional<ScriptFrame> parse_script_frame(std::string_view line);

/// The frame at the end of a sample's own line, where a data address may stand before it; or all of `rest`.
std::string_view last_frame_in(std::string_view rest);

/// The row that `-F +srcline` puts below a frame.
bool is_source_row(std::string_view line);

}  // namespace corescope
