// What `top` shows, as lines of text. No terminal is involved.
#pragma once

#include "cli/top/top_model.h"

namespace corescope {

enum class Ink : uint8_t {
  plain,
  dim,
  bold,
  chosen,
  user,
  kernel,
  softirq,
  guest,
  alarm,
  python,
  java,
  javascript
};

struct Stroke {
  std::string text;  ///< Printable.
  Ink ink = Ink::plain;
};
using ScreenLine = std::vector<Stroke>;

struct ScreenLook {
  size_t width = 80;
  size_t height = 24;
  /// With colour and UTF-8 a strip is of bars, and otherwise of letters.
  bool has_bars = false;
};

/// The strips stand in columns, each filled from the top.
struct StripLayout {
  size_t rows = 1;
  size_t columns = 1;
  size_t label_width = 1;
  size_t seconds = 1;
  bool has_times = false;  ///< mpstat's figures follow each strip.

  static StripLayout fit(std::span<const CpuId> cpus, const ScreenLook& look);
};

/// All lines but the last, which is for keys and messages. Lines may be longer than the screen is wide.
std::vector<ScreenLine> top_screen(const TopModel& model, const ScreenLook& look);
/// For a pipe: a line for each CPU, and then the hottest functions.
std::vector<ScreenLine> top_report(const TopModel& model, size_t strip_seconds, size_t functions);
std::vector<ScreenLine> top_help();
std::string plain_text(const ScreenLine& line);

}  // namespace corescope
