#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "src/core/checkpoint/list_visitor.hpp"

namespace bregot::command {

/// What a column of numbers has held so far.
struct ColumnTotals {
  std::size_t count = 0;
  std::size_t missing = 0;
  double mean = 0;
  double squares = 0;  ///< Of the distances from the mean.
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void add(double value) {
    if (std::isnan(value)) {
      ++missing;
      return;
    }
    const double distance = value - mean;
    mean += distance / static_cast<double>(++count);
    squares += distance * (value - mean);
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void visit_state(detail::ListVisitor& lists) {
    lists("count", count);
    lists("missing", missing);
    lists("mean", mean);
    lists("squares", squares);
    lists("low", low);
    lists("high", high);
  }

  /// True also without a number.
  [[nodiscard]] bool constant() const { return low >= high; }
  [[nodiscard]] double deviation() const {
    return constant() ? 0 : std::sqrt(squares / static_cast<double>(count));
  }
};

}  // namespace bregot::command
