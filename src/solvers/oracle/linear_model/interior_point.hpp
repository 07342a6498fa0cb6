// The least totals of the losses with a kink, which are linear programs.
#pragma once

#include "src/solvers/oracle/linear_model/normal_equations.hpp"
#include "src/solvers/oracle/linear_model/solution.hpp"

namespace bregot::hindsight {

/// A loss of the residual r = target − ⟨z, model⟩ with two slopes; by default |r|.
struct Kink {
  double lowest = -1;
  double highest = 1;

  [[nodiscard]] double slope(double r) const { return r > 0 ? highest : lowest; }
  [[nodiscard]] double operator()(double r) const { return r * slope(r); }
};

/// The targets should be residuals of a fair model, and not all 0. The first `penalties` rows cost
/// max(r, 0), which keeps r ≤ 0 if they are large enough. `slopes`, if given, is empty and gets the
/// dual program's solution, one slope for each row.
Solution least_kinked(Design& design, Method method, Kink kink, std::size_t penalties = 0,
                      Vector* slopes = nullptr);

/// The targets are −1 and 1.
Solution least_hinge(Design& design, Method method);

}  // namespace bregot::hindsight
