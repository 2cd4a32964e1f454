#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "formats/model/ids.h"

// An enum that is stored has explicit numbers, which never change, and a table with a row for each value.
// What a value means is a column of its row, and never its place in the order, so a new one can go at the
// end.

namespace corescope {

/// True if each row stands at its value's number, so that the number finds the row.
template <class Row, size_t kRows>
constexpr bool is_indexed_by_value(const std::array<Row, kRows>& table) {
  for (size_t number = 0; number < kRows; ++number) {
    if (index_of(table[number].value) != number) return false;
  }
  return true;
}

template <class Row, size_t kRows>
constexpr std::array<std::string_view, kRows> names_in(const std::array<Row, kRows>& table) {
  std::array<std::string_view, kRows> names;
  std::ranges::transform(table, names.begin(), &Row::name);
  return names;
}

/// The value that a stored number stands for, or `unknown` if only a later release knows it.
template <class Enum, class Row, size_t kRows>
constexpr Enum stored_value(uint64_t number, const std::array<Row, kRows>& table, Enum unknown) {
  return number < kRows ? table[number].value : unknown;
}

}  // namespace corescope
