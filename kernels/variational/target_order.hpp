// Tells rows that were sorted by their target from a drift. In such rows the last target forecasts
// the next, so a candidate that forgets would win, with slopes of nearly 0.
#pragma once

#include "kernels/common/prelude.hpp"

namespace bregot::detail {

template <class Real>
struct TargetOrder {
  Index targets;
  Index rises;
  Index falls;
  Index error_jumps;  ///< The rounds in which the error moved far more than the target.
  Real last_target;
  Real last_error;

  /// `error` is that of least squares.
  constexpr void add(Real target, Real error) {
    if (targets++ > 0) {
      rises += target > last_target ? 1 : 0;
      falls += target < last_target ? 1 : 0;
      const auto distance = [](Real a, Real b) { return a > b ? a - b : b - a; };
      error_jumps += distance(error, last_error) > 2 * distance(target, last_target) ? 1 : 0;
    }
    last_target = target;
    last_error = error;
  }

  /// A few turns allow for sorting within groups. A trend also goes one way, but its errors move
  /// less than it does.
  [[nodiscard]] constexpr bool sorted() const {
    return (rises > 8 * falls || falls > 8 * rises) && 2 * error_jumps > targets;
  }
};

}  // namespace bregot::detail
