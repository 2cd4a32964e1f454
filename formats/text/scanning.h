#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

// Cutting up text without copying it. Debian's Abseil has a string_view of its own, so these use the
// standard one.

namespace corescope {

/// Removes the text up to and including `separator` from `rest`, and returns it without the separator.
inline std::string_view take_until(std::string_view& rest, char separator) {
  const size_t end = rest.find(separator);
  const std::string_view taken = rest.substr(0, end);
  rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + 1);
  return taken;
}

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

/// Removes the next word from `rest`, with the white space before it. Empty at the end.
inline std::string_view take_word(std::string_view& rest) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; };
  const auto* const first = std::ranges::find_if_not(rest, is_blank);
  const auto* const last = std::find_if(first, rest.end(), is_blank);
  rest = {last, rest.end()};
  return {first, last};
}

/// The number, if it is all of `text` and fits the type.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number value{};
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value, base...);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

/// The kernel adds this to the path of a mapped file that has no name any more.
inline std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.substr(0, path.size() - (path.ends_with(kMark) ? kMark.size() : 0));
}

inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace corescope
