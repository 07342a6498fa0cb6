// The least totals of the smooth losses.
#pragma once

#include "src/solvers/oracle/linear_model/normal_equations.hpp"
#include "src/solvers/oracle/linear_model/solution.hpp"

namespace bregot::hindsight {

/// Replaces each target with its residual. A residual of `rounding` counts as none.
Solution least_squares(Design& design, double rounding);

/// The targets are −1 and 1. A loss of 0 means that the model separates them.
Solution least_logistic(Design& design, Method method);

}  // namespace bregot::hindsight
