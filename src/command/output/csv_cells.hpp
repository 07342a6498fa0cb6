// The cells of the CSV files that the command writes, each after its comma.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>

#include "bregot/view.hpp"

namespace bregot::command {

/// Appends a cell that a spreadsheet takes as text: an apostrophe disarms a formula.
inline void append_name(std::string& row, std::string_view name) {
  const bool quoted = name.find_first_of(",;|\t\"\n\r") != std::string_view::npos;
  row += quoted ? ",\"" : ",";
  if (name.find_first_of("=+-@\t\n\r") == 0) row += '\'';
  for (const char byte : name) row.append(byte == '"' ? 2 : 1, byte);
  if (quoted) row += '"';
}

/// Appends the shortest cell that reads back as `value`; an empty one for NaN.
template <Precision Real>
void append_number(std::string& row, Real value) {
  row += ',';
  if (std::isnan(value)) return;
  std::array<char, 32> digits;
  row.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

}  // namespace bregot::command
