// A table's first rows as numbers, which is how the library judges them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bregot/screening.hpp"
#include "table/table.hpp"

namespace bregot::command {

/// How many of a column's sampled cells are of each kind.
struct CellCounts {
  std::uint32_t numbers = 0;
  std::uint32_t words = 0;
  std::uint32_t decorated = 0;  ///< Words such as "12%".
  std::uint32_t dates = 0;      ///< Words that start with a digit.

  /// A column of "12%" or "$4" is an input, and is refused rather than dropped.
  [[nodiscard]] bool worded() const { return numbers == 0 && words > 2 * decorated; }
};

struct Sampling {
  TableSample sample;  ///< With every role undecided.
  std::vector<CellCounts> counts;
  Decimal decimal = Decimal::point;

  /// Before the table's first row is read. The table must outlast it.
  Sampling(const Table& table, Inputs inputs);

  /// Its number, NaN if it is missing, or else a number that stands for its text.
  [[nodiscard]] double value_of(std::string_view cell) const;
};

}  // namespace bregot::command
