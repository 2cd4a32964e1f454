#include "formats/text/printable.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

namespace corescope {

std::string printable(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(bytes);
  // The spaces keep a character that is cut short from being the last thing that fmt decodes.
  const std::string quoted = fmt::format("{:?}", fmt::format("{}    ", bytes));
  return absl::StrReplaceAll(quoted.substr(1, quoted.size() - 6), {{R"(\")", "\""}, {R"(\\)", "\\"}});
}

std::string shortened(std::string_view text, size_t length) {
  if (fmt::format("{:.{}}", text, length).size() == text.size()) return std::string(text);
  return length == 0 ? std::string() : fmt::format("{:.{}}…", text, length - 1);
}

}  // namespace corescope
