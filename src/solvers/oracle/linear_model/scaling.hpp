#pragma once

#include <cmath>
#include <span>

#include "src/solvers/oracle/linear_model/design.hpp"

namespace bregot::hindsight {

/// How one column is brought to a size of about 1.
struct Scale {
  double centre = 0;
  double unit = 1;
  double missing = 0;  ///< What NaN stands for.

  [[nodiscard]] double operator()(double value) const {
    return ((std::isnan(value) ? missing : value) - centre) / unit;
  }
  /// How much of the numbers' size is left by centring them.
  [[nodiscard]] double share() const { return unit / (std::abs(centre) + unit); }
};

/// Rescales the columns that have a few wild values to suit their other ones.
///
/// A classifier pays nothing for a wild value on the right side. Scaled by it, the rest of the
/// column would be so small that a solver stopped without noticing what they can gain.
void discount_wild_values(Design& design, std::span<Scale> scales, bool centred);

}  // namespace bregot::hindsight
