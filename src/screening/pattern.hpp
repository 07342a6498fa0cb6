// How a column moves from row to row. Dates, ids and row numbers do so regularly, and data does
// not.
#pragma once

#include <cmath>
#include <cstddef>

#include "src/screening/sample.hpp"

namespace bregot::detail {

/// Its direction is whichever most moves take, so that the newest row may come first.
struct Movement {
  std::size_t steps = 0;    ///< In its direction.
  std::size_t returns = 0;  ///< Against it.
  std::size_t stays = 0;
  /// Not 0 if the column counts: most steps have this size, and it returns seldom or to its start.
  double step = 0;
  bool exact = false;    ///< It counts too evenly or for too long to do so by chance.
  bool uniform = false;  ///< It counts, and each value stands equally often in a row.
  bool cycles = false;   ///< It counts, and goes back to its start again and again.

  [[nodiscard]] bool counts() const { return step > 0; }
  [[nodiscard]] bool monotone() const { return steps >= 2 && 10 * returns <= steps; }
};

/// The movement is that within each series or, if only that counts, down the table.
struct Pattern : Movement {
  std::size_t count = 0;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  bool whole = true;
  bool compact_dates = true;  ///< All are like 20240301.
  bool constant_in_series = false;

  [[nodiscard]] bool constant() const { return low == high; }
  [[nodiscard]] bool binary() const { return whole && low >= 0 && high <= 1; }
  /// Whether its name may make it a key.
  [[nodiscard]] bool ordinal() const { return count > 0 && (whole || monotone()); }
  [[nodiscard]] bool counts_by_one() const { return step == 1 && stays == 0; }
  [[nodiscard]] bool counts_from_start() const { return counts() && (low == 0 || low == 1); }
  /// Such as 2024, 2024.1, 2024.25 or 202401.
  [[nodiscard]] bool counts_periods() const;
};

Pattern pattern_of(const SampleReader& sample, const SampledColumn& column);

}  // namespace bregot::detail
